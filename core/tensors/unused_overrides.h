#pragma once

#include "core/tensors/dump.h"

namespace calibscope {

/// A warning for each of the dump's reading options that fits none of its layers.
std::vector<Warning> unusedOverrides(const Dump& dump, const Listing& listing);

} // namespace calibscope
