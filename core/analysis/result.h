#pragma once

#include "core/analysis/request.h"
#include "core/findings/diagnosis.h"
#include "core/summary/sketch.h"

namespace calibscope {

struct LayerResult {
    LayerRequest request;
    std::optional<Failure> failure;
    Statistics statistics;
    bool trailingFill = false;
    std::vector<Candidate> candidates; ///< In the order of `request.proposers`.
    std::string heldOutFailure;
    Sketch sketch;
    Observations observations; ///< Without `request.diagnose`, those of faulty samples alone.
    /// If it is fused into a ReLU or Clip: the least value that comes out of that.
    std::optional<double> discardedBelow;
    Factors factors; ///< If it is smoothed, all other figures are of the values divided by these.
    std::string smoothingFailure;
    std::optional<WeightType> weights;
    std::vector<double> channelMeans; ///< Before smoothing. Empty without bias correction.

    bool predicts = false;                ///< It has importance or a harm, even if it stays float.
    std::optional<double> meanImportance; ///< If its predictions are coarse: what they rest on.

    LayerId layer() const { return request.layer(); }
    const ScaleUnit& unit() const { return request.unit; }
    const Candidate* find(std::string_view label) const;
    const Candidate* chosen() const { return find(request.unit.choice.label); }
    /// The unit's scheme, as the chosen candidate meets it. An imported one may be of another type.
    Scheme exportedScheme() const;
    /// What its choice adds to the model's error. Empty if that is not known.
    std::optional<Prediction> addedError() const;
    size_t memoryUse() const;
};

using SharedResult = std::shared_ptr<const LayerResult>;
/// In display order.
using Results = std::vector<SharedResult>;
/// By layer name, in display order.
using Failures = std::vector<std::pair<std::string, Failure>>;

/// A result with all that it was made from, which is too much to keep for every layer.
struct LayerDetail {
    LayerResult result;
    LayerInfo info;
    std::shared_ptr<const Summary> summary;
    std::shared_ptr<const Distribution> distribution;
    std::shared_ptr<const Distribution> heldOut;
    std::shared_ptr<const Distribution> surviving; ///< If it is fused: what comes out of the ReLU or Clip.
    std::shared_ptr<const Distribution> rounded;   ///< Its owner's values or its own: where a prediction is made.
    std::shared_ptr<const Summary> summaryBefore;  ///< Both are null unless it is smoothed and the request asks.
    std::shared_ptr<const Distribution> distributionBefore;

    /// The values on which a range is judged: of a fused layer, those that survive.
    const Distribution& judged() const { return surviving ? *surviving : *distribution; }
    /// Whether its candidates have predictions.
    bool predictsRanges() const { return rounded && (rounded->weighted || result.meanImportance); }
    /// The candidate that this range would be if it were set by hand, without reading anything.
    /// For NVFP4 it therefore has no metrics.
    Candidate withRange(Range range) const;
};

/// What a ReLU discards is no loss, so a layer that is fused into one has that one's figures.
inline bool isJudgedOnOwner(const LayerInfo& layer, const Candidate& candidate)
{
    return layer.fused && !candidate.scaleFrom.empty();
}

} // namespace calibscope
