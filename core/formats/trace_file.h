#pragma once

#include "core/findings/trace.h"
#include "core/tensors/dump.h"

namespace calibscope {

/// It has at least one tensor. Throws Malformed.
Trace parseTrace(std::string_view text);

/// Gives each tensor its layer. Throws Malformed if the two have no name in common.
void matchTrace(Trace& trace, const Dump& dump);

} // namespace calibscope
