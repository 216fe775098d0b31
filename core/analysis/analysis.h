// The one way from requests to numbers: summarize each slice, propose each unit's scales, evaluate them on each
// layer. Every stage is remembered in the dump's cache, so an edit costs only what it touches.
#pragma once

#include "core/analysis/activations.h"
#include "core/analysis/job.h"
#include "core/analysis/result.h"

namespace calibscope {

/// Works on all cores, and calls `deliver` from those threads as each layer finishes; a layer that fails is
/// delivered with its failure. The requests come from one session. Throws Cancelled.
void analyze(const Activations& activations, std::span<const LayerRequest> requests, const Job& job,
             const std::function<void(SharedResult)>& deliver);

/// The same, in the order of the requests.
Results analyze(const Activations& activations, std::span<const LayerRequest> requests, const Job& job);

/// With all that each result was made from.
void analyzeInDetail(const Activations& activations, std::span<const LayerRequest> requests, const Job& job,
                     const std::function<void(LayerDetail)>& deliver);

/// Throws Error and Cancelled.
std::shared_ptr<const Distribution> distributionOf(const Activations& activations, const LayerSlice& slice,
                                                   const Job& job);

} // namespace calibscope
