// How much each layer harms the model's output when it alone is quantized. The Python package measures it.
#pragma once

#include "core/project/plan.h"

namespace calibscope {

/// The output's error, by layer name.
using Sensitivity = std::map<std::string, double>;

/// Throws Malformed.
Sensitivity parseSensitivity(std::string_view text);

/// The dump's layers that own a scale and were measured, the most harmful first.
LayerNames byHarm(const Sensitivity& sensitivity, const Dump& dump, const Plan& plan);

/// Gives 16 bits to the most harmful layers that have fewer: `amount` of them, as in "5", or up to a share, as in
/// "10%". A group counts with all its members. Returns their names. Throws UsageError.
LayerNames widenMostHarmful(Plan& plan, const Sensitivity& sensitivity, const Dump& dump, std::string_view amount);

} // namespace calibscope
