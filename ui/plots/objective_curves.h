// The lower panel of the histogram: why each method chose what it chose.
#pragma once

#include "core/analysis/result.h"
#include "ui/plots/histogram_bars.h"

namespace calibscope::ui {

struct ObjectivePlot {
    std::vector<Curve> curves;
    Axis y;
};

/// `range` with one end at the x of a histogram, and the other mirrored if the scheme is symmetric.
Range withEndAt(Range range, bool lowEnd, double x, const Scheme& scheme);

/// The ranges that result as one end of a range moves across the view.
struct Sweep {
    Sweep(const Distribution& data, const Scheme& scheme, Range around, const Axis& x, ValueAxis kind);

    std::vector<double> ends;
    std::vector<Range> ranges;
};

/// The layer's own squared error: clipping, rounding and total.
ObjectivePlot errorPlot(const LayerDetail& detail, const Sweep& sweep, std::span<const Candidate> candidates);
/// The same for the predicted error of the model's output, in percent. The layer `predictsRanges`.
ObjectivePlot outputErrorPlot(const LayerDetail& detail, const Sweep& sweep,
                              std::span<const Candidate> candidates);

/// What each KL method minimised.
ObjectivePlot divergencePlot(std::span<const Candidate> candidates, const Distribution& data, ValueAxis kind);

} // namespace calibscope::ui
