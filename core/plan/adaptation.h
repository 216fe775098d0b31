#pragma once

#include "core/plan/units.h"

namespace calibscope {

/// Makes a plan fit a dump that may have changed since: drops the choices about layers and samples that are gone,
/// and moves those of tied layers to their owners. `formerSampleCount` is 0 if it is not known. Returns what the
/// user should know of that, if anything.
std::optional<Warning> adaptPlan(Plan& plan, uint64_t formerSampleCount, const Dump& dump, const Graph& graph);

} // namespace calibscope
