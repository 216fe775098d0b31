#include "ui/plots/histogram_bars.h"

#include "core/base/numbers.h"
#include "ui/common/text.h"

#include <QPainter>

#include <algorithm>

namespace calibscope::ui {
namespace {

constexpr double leastBarPixels = 2;

std::vector<double> edgesFor(const Axis& x, double pixels)
{
    const double bars = std::max(pixels / leastBarPixels, 8.0);
    // Widths that are powers of two hold whole bins of the Summary, and do not shimmer as the view is panned.
    const bool log = x.kind == Axis::Log;
    const Range span = log ? Range{std::log2(x.range.min), std::log2(x.range.max)} : x.range;
    const double width = powerOfTwoAtLeast(span.width() / bars);
    const double first = std::floor(span.min / width);
    std::vector<double> edges(static_cast<size_t>(std::ceil(span.max / width) - first) + 1);
    for (size_t i = 0; i < edges.size(); ++i) {
        const double edge = (first + static_cast<double>(i)) * width;
        edges[i] = log ? std::exp2(edge) : edge;
    }
    return edges;
}

double topOf(const Frame& frame, double count)
{
    return count <= 0 ? frame.rect.bottom() : std::min(frame.pixelY(count), frame.rect.bottom() - 3);
}

} // namespace

Axis homeAxis(ValueAxis kind, const Distribution& distribution, Range reach)
{
    const Range data{-distribution.negative.peak(), distribution.positive.peak()};
    const double peak = data.peak() > 0 ? data.peak() : 1;
    if (kind == ValueAxis::LogMagnitude) {
        const std::array tails{&distribution.negative, &distribution.positive};
        const double low =
            magnitudeAtRank(tails, 0.99 * std::max(distribution.count() - distribution.zeros - 1, 0.0));
        return {Axis::Log, {std::min(low > 0 ? low : peak, peak / 100), 1.6 * peak}, QObject::tr("magnitude")};
    }
    const double furthest = std::clamp(reach.peak(), peak, 1.3 * peak);
    Range shown{0, furthest};
    if (kind == ValueAxis::Signed)
        shown = -data.min > data.max ? Range{-furthest, data.max} : Range{data.min, furthest};
    const double margin = 0.03 * shown.width();
    return {Axis::Linear,
            {shown.min - margin, shown.max + margin},
            kind == ValueAxis::Signed ? QObject::tr("value") : QObject::tr("magnitude")};
}

HistogramBars::HistogramBars(const Distribution& distribution, ValueAxis kind, const Axis& x, double pixels,
                             double weight)
    : m_edges(edgesFor(x, pixels))
{
    const auto countFrom = [&](double magnitude) {
        const double below = std::nextafter(magnitude, 0.0);
        return distribution.negative.countAbove(below) + distribution.positive.countAbove(below);
    };
    for (size_t i = 0; i + 1 < m_edges.size(); ++i) {
        const double count = kind == ValueAxis::Signed ? distribution.nonZeroCountIn(m_edges[i], m_edges[i + 1])
                                                       : countFrom(m_edges[i]) - countFrom(m_edges[i + 1]);
        m_counts.push_back(count > 1e-6 ? weight * count : 0);
    }
}

double HistogramBars::tallest() const
{
    return m_counts.empty() ? 0 : std::ranges::max(m_counts);
}

Axis HistogramBars::countAxis(double tallest, bool log)
{
    const double top = std::max(tallest, 2.0);
    return {log ? Axis::Log : Axis::Linear, log ? Range{0.5, 0.5 * std::pow(2 * top, 1.15)} : Range{0, 1.15 * top},
            QObject::tr("count")};
}

std::optional<std::pair<Range, double>> HistogramBars::binAt(double x) const
{
    const auto above = static_cast<size_t>(std::ranges::upper_bound(m_edges, x) - m_edges.begin());
    if (above == 0 || above == m_edges.size())
        return std::nullopt;
    return std::pair(Range{m_edges[above - 1], m_edges[above]}, m_counts[above - 1]);
}

QPolygonF HistogramBars::outline(const Frame& frame, Range only) const
{
    QPolygonF steps;
    for (size_t i = 0; i < m_counts.size(); ++i) {
        const double low = std::max(m_edges[i], only.min);
        const double high = std::min(m_edges[i + 1], only.max);
        if (low < high) {
            const double top = topOf(frame, m_counts[i]);
            steps << QPointF(frame.pixelX(low), top) << QPointF(frame.pixelX(high), top);
        }
    }
    return steps;
}

void HistogramBars::paint(QPainter& painter, const Frame& frame, const QColor& color, Range only) const
{
    // One shape, since Qt hands every tall translucent fill to other threads and waits for them.
    QPolygonF shape = outline(frame, only);
    if (shape.empty())
        return;
    shape << QPointF(shape.last().x(), frame.rect.bottom());
    shape << QPointF(shape.first().x(), frame.rect.bottom());
    for (QPointF& corner : shape)
        corner.setX(std::round(corner.x()));
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing, false);
    painter.setPen(Qt::NoPen);
    painter.setBrush(color);
    painter.drawPolygon(shape);
    painter.restore();
}

void HistogramBars::paintOutline(QPainter& painter, const Frame& frame, const QColor& color) const
{
    painter.setPen(QPen(color, 1));
    painter.drawPolyline(outline(frame, {-HUGE_VAL, HUGE_VAL}));
}

QString describeBin(const HistogramBars& bars, double x)
{
    const auto bin = bars.binAt(x);
    if (!bin)
        return {};
    return QObject::tr("%1 in %2 … %3")
        .arg(shown(counted(static_cast<uint64_t>(std::llround(bin->second)), "value")),
             shown(formatNumber(bin->first.min, 5)), shown(formatNumber(bin->first.max, 5)));
}

} // namespace calibscope::ui
