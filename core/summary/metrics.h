// What a scale does to a layer, estimated from the Summary alone.
#pragma once

#include "core/summary/distribution.h"

#include <optional>

namespace calibscope {

/// Means over the layer's finite values.
struct Metrics {
    double signal = 0; ///< The mean square.
    double clippingMse = 0;
    double roundingMse = 0;
    double clipped = 0; ///< A fraction.
    bool exact = false; ///< Measured on the values rather than estimated.

    double mse() const { return clippingMse + roundingMse; }
    /// Empty when there is no error or no signal.
    std::optional<double> sqnrDb() const;
    /// Turns sums over `count` values into means.
    Metrics dividedBy(double count) const;
};

Metrics estimateMetrics(const Distribution& distribution, const Quantizer& quantizer);

/// The dequantized distribution: how many non-zero values land on each of `quantizer.levels()`.
std::vector<double> countsPerLevel(const Distribution& distribution, const Quantizer& quantizer);

} // namespace calibscope
