// Candidates' ranges as lines on a histogram.
#pragma once

#include "core/methods/calibrate.h"
#include "ui/plots/histogram_bars.h"

namespace calibscope::ui {

/// One end of a candidate's range.
struct Threshold {
    const Candidate* candidate;
    double x;
    bool isLowEnd;
    bool labelled; ///< Each candidate is named once, at the end where the data reaches further.
};

std::vector<Threshold> thresholdsOf(std::span<const Candidate> candidates, ValueAxis axis,
                                    const Distribution& data);

/// Shades what the chosen range clips, and tints those bars. What is discarded anyway is grey instead.
void paintClipped(QPainter& painter, const Frame& frame, const HistogramBars& bars, const Candidate& chosen,
                  ValueAxis axis, std::optional<double> discardedBelow);

void paintThresholdLines(QPainter& painter, const Frame& frame, std::span<const Threshold> thresholds,
                         const Candidate* chosen);

/// Where labels of these widths go, beside lines at these pixels, so that none overlaps another.
std::vector<QRectF> placeLabels(std::span<const double> lines, std::span<const double> widths, double height,
                                const QRectF& within);

void paintThresholdLabels(QPainter& painter, const Frame& frame, std::span<const Threshold> thresholds,
                          const Candidate* chosen);

/// The dequantized distribution: each level's place on the axis, and how many non-zero values land on it.
using LevelCounts = std::map<double, double>;
LevelCounts levelCountsOf(const Distribution& data, const Candidate* chosen, ValueAxis axis);
double tallestLevel(const LevelCounts& levels, Range within);
void paintLevels(QPainter& painter, const Frame& frame, const LevelCounts& levels, const QColor& color);

} // namespace calibscope::ui
