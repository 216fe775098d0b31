// --max-error and --max-fallback.
#pragma once

#include "app/cli/arguments.h"
#include "core/formats/scale_table.h"
#include "core/session/what_if.h"

namespace calibscope::cli {

/// Empty if neither flag is given. Throws UsageError.
std::optional<Budget> budgetOf(const Arguments& arguments);

struct Planned {
    Session session;
    Results known; ///< From before the planner's moves.
    PlannerRecord record;
};

/// Plans over these layers. Throws UsageError if nothing predicts their error.
Planned planWithin(const Budget& budget, const Session& session, Layers layers, const Job& job);

/// Says on standard error what was moved, and what that falls short of. Returns whether the budget is met.
bool reportOn(const Budget& budget, const Planned& planned);

} // namespace calibscope::cli
