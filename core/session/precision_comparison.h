// What each precision would do to each layer, and to the model.
#pragma once

#include "core/analysis/model_error.h"
#include "core/plan/precisions.h"
#include "core/session/session.h"

namespace calibscope {

struct PrecisionFigure {
    std::optional<Metrics> metrics;
    std::optional<Metrics> heldOut;
    std::string remark; ///< Why there are no metrics, or why it is not smoothed: a clause.
};

struct LayerPrecisions {
    LayerId layer;
    std::vector<PrecisionFigure> figures; ///< In the order of `precisions()`.
};

struct PrecisionScore {
    size_t served = 0; ///< None, for smoothing, if no layer can be smoothed.
    std::optional<double> medianSqnrDb;
    std::optional<double> worstSqnrDb;
    std::optional<LayerId> worstLayer;
    std::optional<ModelError> predicted;
};

struct PrecisionComparison {
    std::vector<LayerPrecisions> layers; ///< Those that are quantized and are no copies, in display order.
    std::vector<PrecisionScore> scores;

    /// Null if it has no figures.
    const LayerPrecisions* find(LayerId layer) const;
};

/// Whether the comparison is shown unasked: the dump has tokens, and its values are at hand.
inline bool offersPrecisions(const Session& session)
{
    return session.dump().hasTokens && !session.activations().stored();
}

/// Of `precisions()`, the one that the layer has now, if any.
std::optional<size_t> precisionOf(const Session& session, LayerId layer);

/// Each figure is what choosing that precision for all layers gives. Throws Cancelled.
PrecisionComparison comparePrecisions(const Session& session, Layers layers, const Job& job);

} // namespace calibscope
