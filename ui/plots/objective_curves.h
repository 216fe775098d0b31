// The lower panel of the histogram: why each method chose what it chose.
#pragma once

#include "core/methods/calibrate.h"
#include "ui/plots/histogram_bars.h"

namespace calibscope::ui {

struct ObjectivePlot {
    std::vector<Curve> curves;
    Axis y;
};

/// `range` with one end at the x of a histogram, and the other mirrored if the scheme is symmetric.
Range withEndAt(Range range, bool lowEnd, double x, const Scheme& scheme);

/// Clipping, rounding and total error as the end of `around` on each side moves across the view.
ObjectivePlot errorPlot(const Distribution& data, const Scheme& scheme, Range around,
                        std::span<const Candidate> candidates, const Axis& x, ValueAxis kind);

/// What each KL method minimised.
ObjectivePlot divergencePlot(std::span<const Candidate> candidates, const Distribution& data, ValueAxis kind);

} // namespace calibscope::ui
