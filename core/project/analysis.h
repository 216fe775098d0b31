// The one way from a dump and a plan to numbers. The window and the command line both go through here.
#pragma once

#include "core/project/plan.h"
#include "core/project/source.h"
#include "core/summary/sketch.h"

namespace calibscope {

/// All that a layer's result depends on, besides the files.
struct LayerRequest {
    View view;
    std::vector<size_t> group; ///< All who share its scale, itself included; else empty.
    Scheme scheme;
    std::vector<std::string> methods;
    std::optional<Range> manual;
    std::string chosen; ///< One of `methods`, `manualLabel`, or empty to choose nothing.
    bool exact = false;
    std::optional<View> owner; ///< The layer that it takes its scale from. `group` is then that one's.
    bool ownScheme = false;    ///< The user gave it that scheme, which then holds for an imported range too.

    bool operator==(const LayerRequest&) const = default;
};

/// What the plan asks of a layer: its chosen method and, with `compare`, the compared ones too.
LayerRequest requestFor(const Source& source, const Plan& plan, size_t layer, bool compare);

struct LayerResult {
    LayerRequest request;
    std::optional<Failure> failure;
    Statistics statistics;
    bool trailingFill = false;
    std::vector<Candidate> candidates; ///< In the order of `request.methods`, then the manual one.
    std::string heldOutFailure;
    Sketch sketch;
    Observations observations; ///< Without `Analysis::diagnose`, those of faulty samples alone.
    /// If it is fused into a ReLU or Clip: the least value that comes out of that.
    std::optional<double> discardedBelow;

    const Candidate* find(std::string_view label) const;
    const Candidate* chosen() const { return find(request.chosen); }
};

/// KL curves are most of a result's size.
LayerResult withoutCurves(LayerResult result);

/// A result with all that it was made from, which is too much to keep for every layer.
struct LayerDetail {
    LayerResult result;
    LayerInfo info;
    std::shared_ptr<const Summary> summary;
    std::shared_ptr<const Distribution> distribution;
    std::shared_ptr<const Distribution> heldOut;
    std::shared_ptr<const Distribution> surviving; ///< If it is fused: what comes out of the ReLU or Clip.
};

struct Analysis {
    const Source& source;
    const MethodRegistry& methods;
    WorkerPool& pool;
    const Source* heldOut = nullptr;
    std::stop_token stop;
    std::atomic<uint64_t>* valuesRead = nullptr; ///< Ends at the sum of the layers' `storedValues`.
    bool diagnose = false;                       ///< Also fill `observations` and `sketch`.
    /// Optional: a layer's earlier result, whose candidates are reused where they still hold.
    std::function<const LayerResult*(size_t layer)> previous;
};

/// Analyses the layers on all cores. `deliver` is called from those threads, as each layer finishes; a layer that
/// fails is delivered with its failure. Throws Cancelled.
void analyze(const Analysis& analysis, std::span<const LayerRequest> requests,
             const std::function<void(LayerDetail)>& deliver);

/// The results alone, in the order of the requests.
std::vector<LayerResult> analyze(const Analysis& analysis, std::span<const LayerRequest> requests);

} // namespace calibscope
