// What a scale does to a layer, estimated from the Summary alone.
#pragma once

#include "core/summary/distribution.h"

#include <cmath>
#include <optional>

namespace calibscope {

/// The relative RMS error of the model's outputs, to first order, if only one tensor or some are quantized.
struct Prediction {
    double clipping = 0; ///< The two parts of its square.
    double rounding = 0;
    bool coarse = false;     ///< From one importance for all values.
    bool unreliable = false; ///< It rests on heavy clipping, which does more than first order can see.

    double squared() const { return clipping + rounding; }
    double error() const { return std::sqrt(squared()); }
    /// For another tensor, whose error is taken to be independent.
    void add(const Prediction& other);
};

/// Means over the layer's finite values.
struct Metrics {
    double signal = 0; ///< The mean square.
    double clippingMse = 0;
    double roundingMse = 0;
    double clipped = 0; ///< A fraction.
    bool exact = false; ///< Measured on the values rather than estimated.
    std::optional<Prediction> predicted;

    double mse() const { return clippingMse + roundingMse; }
    /// Empty when there is no error or no signal.
    std::optional<double> sqnrDb() const;
    /// Turns sums over `count` values into means.
    Metrics dividedBy(double count) const;
    /// Sets `predicted` from the mean squared errors with each value weighted by its importance.
    void predict(double weightedClipping, double weightedRounding);
    /// Sets it as if all values had this importance, unless it is set.
    void predictCoarsely(double meanImportance);
};

/// A transformer's massive values have almost no gradient. Each can be clipped alone, but not all together.
inline bool isHeavyClipping(double clippingMse, double signal)
{
    return clippingMse > 0.01 * signal;
}

Metrics estimateMetrics(const Distribution& distribution, const Quantizer& quantizer);

/// The dequantized distribution: how many non-zero values land on each of `quantizer.levels()`.
std::vector<double> countsPerLevel(const Distribution& distribution, const Quantizer& quantizer);

} // namespace calibscope
