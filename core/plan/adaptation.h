#pragma once

#include "core/plan/units.h"

namespace calibscope {

/// Each describes a choice that was dropped.
using Losses = std::vector<std::string>;

/// As a sentence. There is at least one.
std::string lossesText(const Losses& losses);

/// Makes a plan fit a dump that may have changed since: drops the choices about layers and samples that are gone,
/// and moves those of tied layers to their owners. `formerSampleCount` is 0 if it is not known. Returns what the
/// user should know of that, if anything.
std::optional<Warning> adaptPlan(Plan& plan, uint64_t formerSampleCount, const Dump& dump, const Graph& graph);

/// Completes an edit. If it changed the placement, the plan is fitted to the ties of `graph`, which goes with the
/// new one. A layer whose smoothing changed loses its manual range, which was in other units.
Losses settleEdit(const Units& before, Plan& plan, const Graph& graph, const Proposers& proposers);

} // namespace calibscope
