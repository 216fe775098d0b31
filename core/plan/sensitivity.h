// How much each layer harms the model's output when it alone is quantized. The Python package measures it.
#pragma once

#include "core/plan/editor.h"
#include "core/plan/harm.h"

namespace calibscope {

/// By layer name.
using Sensitivity = std::map<std::string, Harm>;

/// The layers that own a scale and were measured, the most harmful first.
std::vector<LayerId> byHarm(const Sensitivity& sensitivity, const Graph& graph, const Units& units);

/// Gives the plan's fallback, 16 bits or float, to the most harmful layers that have fewer bits: `amount` of them,
/// as in "5", or up to a share, as in "10%". A group counts with all its members. Returns those layers. Throws
/// UsageError.
std::vector<LayerId> widenMostHarmful(PlanEditor& editor, const Sensitivity& sensitivity, std::string_view amount);

} // namespace calibscope
