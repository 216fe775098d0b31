#pragma once

#include "core/summary/axis_analysis.h"

namespace calibscope {

struct LayerFacts;

/// The few positions whose values are far larger than those of all others.
struct OutlierTokens {
    explicit OutlierTokens(const AxisExtents& tokens);

    std::vector<Peak> peaks; ///< The largest first. Empty if there are none.
    double median = 0;       ///< Of all positions' peaks.
    double restPeak = 0;     ///< Of the other positions.

    /// `peaks` is not empty.
    double ratio() const { return peaks.front().magnitude / median; }
};

/// Those that strain the layer's scale. They are then the one cause that is reported of its range.
OutlierTokens harmfulTokensOf(const LayerFacts& layer);

} // namespace calibscope
