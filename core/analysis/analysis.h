// The one way from requests to numbers: summarize each slice, propose each unit's scales, evaluate them on each
// layer. Every stage is remembered in the dump's cache, so an edit costs only what it touches.
#pragma once

#include "core/analysis/activations.h"
#include "core/analysis/job.h"
#include "core/analysis/result.h"
#include "core/summary/error_shares.h"
#include "core/summary/token_map.h"

namespace calibscope {

/// Works on all cores, and calls `deliver` from those threads as each layer finishes; a layer that fails is
/// delivered with its failure. The requests come from one session. Throws Cancelled.
void analyze(const Activations& activations, std::span<const LayerRequest> requests, const Job& job,
             const std::function<void(SharedResult)>& deliver);

/// The same, in the order of the requests.
Results analyze(const Activations& activations, std::span<const LayerRequest> requests, const Job& job);

/// The same, but a result among `known` is taken as it is if it `serves` the request for its layer.
Results analyzeAgain(const Activations& activations, std::span<const LayerRequest> requests, const Job& job,
                     const Results& known,
                     const std::function<bool(const LayerRequest& answered, const LayerRequest& wanted)>& serves);

/// With all that each result was made from.
void analyzeInDetail(const Activations& activations, std::span<const LayerRequest> requests, const Job& job,
                     const std::function<void(LayerDetail)>& deliver);

/// Throws Error and Cancelled.
std::shared_ptr<const Distribution> distributionOf(const Activations& activations, const LayerSlice& slice,
                                                   const Job& job);

/// Of the error that these quantizers cause in the slice. Throws Error and Cancelled.
ErrorShares errorSharesOf(const Activations& activations, const LayerSlice& slice, const Proposal& scales,
                          const Job& job);

/// Throws Error and Cancelled.
TokenMap tokenMapOf(const Activations& activations, const LayerSlice& slice, const Job& job);

} // namespace calibscope
