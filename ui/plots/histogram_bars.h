#pragma once

#include "core/summary/distribution.h"
#include "ui/plots/canvas.h"

#include <cmath>

namespace calibscope::ui {

enum class ValueAxis { Signed, Magnitude, LogMagnitude };

/// The x axis that shows all of a distribution, and `reach` as far as that is near.
Axis homeAxis(ValueAxis kind, const Distribution& distribution, Range reach = {});

/// A distribution in bins a few pixels wide, made afresh for each view so that zooming reveals finer ones.
/// Zeros are left out, since after a ReLU they would flatten everything else.
class HistogramBars {
public:
    HistogramBars() = default;
    HistogramBars(const Distribution& distribution, ValueAxis kind, const Axis& x, double pixels,
                  double weight = 1);

    double tallest() const;
    /// With room above the tallest bar for labels. On a log scale a single value stays visible.
    static Axis countAxis(double tallest, bool log);

    /// The bin around x, and its count.
    std::optional<std::pair<Range, double>> binAt(double x) const;

    /// Fills the bars as far as they lie within `only`.
    void paint(QPainter& painter, const Frame& frame, const QColor& color,
               Range only = {-HUGE_VAL, HUGE_VAL}) const;
    void paintOutline(QPainter& painter, const Frame& frame, const QColor& color) const;

private:
    QPolygonF outline(const Frame& frame, Range only) const;

    std::vector<double> m_edges;
    std::vector<double> m_counts;
};

/// "1204 values in 3.1 … 3.125".
QString describeBin(const HistogramBars& bars, double x);

} // namespace calibscope::ui
