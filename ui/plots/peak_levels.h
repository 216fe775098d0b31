#pragma once

#include "core/methods/calibrate.h"
#include "ui/plots/canvas.h"

namespace calibscope::ui {

/// Over bars of peaks: a line at their median, and one at the chosen threshold if there is one.
void paintPeakLevels(QPainter& painter, const Frame& frame, double median, const Candidate* chosen);

/// "sample 7: peak 41", and how that compares with the median.
QString peakText(const QString& noun, uint64_t index, double peak, double median);

} // namespace calibscope::ui
