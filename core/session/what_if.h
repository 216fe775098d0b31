// What other choices would do to the model's predicted error. Each is found by making the edit on a copy of the
// session and analysing the layers that it touches. All throw Cancelled.
#pragma once

#include "core/analysis/model_error.h"
#include "core/plan/planner.h"
#include "core/session/session.h"

namespace calibscope {

/// Each layer's choice under the session. A result among `known` is used if it has that same choice.
Results chosenResults(const Session& session, Layers layers, const Results& known, const Job& job);

/// Sets `errorAfter` in the first few findings that have a remedy and are not quiet.
void predictRemedies(const Session& session, const Results& results, std::span<Finding> findings, const Job& job);

/// Those that have their scheme from the planner, in order.
std::vector<LayerId> plannedLayers(const Session& session);
/// The session without the planner's earlier choices.
Session unplanned(const Session& session);

/// `results` are `chosenResults` of an `unplanned` session, and have a predicted error.
Planner plannerFor(const Session& session, const Results& results, const Job& job);

} // namespace calibscope
