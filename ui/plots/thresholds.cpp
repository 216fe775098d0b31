#include "ui/plots/thresholds.h"

#include "core/base/numbers.h"
#include "ui/common/text.h"
#include "ui/common/theme.h"

#include <QPainter>

#include <algorithm>

namespace calibscope::ui {

std::vector<Threshold> thresholdsOf(std::span<const Candidate> candidates, ValueAxis axis,
                                    const Distribution& data)
{
    const bool lowLeads = data.negative.peak() > data.positive.peak();
    std::vector<Threshold> thresholds;
    for (const Candidate& candidate : candidates) {
        if (!candidate.hasNumbers())
            continue;
        const Range range = candidate.range.withZero();
        const bool mirrored = range.min == -range.max;
        const bool labelLow = range.max == 0 || (lowLeads && range.min < 0);
        if (axis == ValueAxis::Signed) {
            // An end on a side without data would only be in the way.
            if (range.min < 0 && (data.negative.count() > 0 || labelLow))
                thresholds.push_back({&candidate, range.min, true, labelLow});
            if (range.max > 0 && (data.positive.count() > 0 || !labelLow))
                thresholds.push_back({&candidate, range.max, false, !labelLow});
        } else {
            if (range.min < 0 && !mirrored)
                thresholds.push_back({&candidate, -range.min, true, labelLow});
            if (range.max > 0)
                thresholds.push_back({&candidate, range.max, false, mirrored || !labelLow});
        }
    }
    return thresholds;
}

void paintClipped(QPainter& painter, const Frame& frame, const HistogramBars& bars, const Candidate& chosen,
                  ValueAxis axis)
{
    if (!chosen.hasNumbers() || chosen.groups)
        return;
    const Theme theme = Theme::current();
    const auto shade = [&](Range part) {
        const QRectF area(QPointF(frame.pixelX(part.min), frame.rect.top()),
                          QPointF(frame.pixelX(part.max), frame.rect.bottom()));
        painter.fillRect(area.intersected(frame.rect), withAlpha(theme.clipped, theme.dark ? 0.1 : 0.06));
        bars.paint(painter, frame, blend(theme.clipped, theme.paper, 0.15), part);
    };
    const Range range = chosen.range.withZero();
    shade({axis == ValueAxis::Signed ? range.max : range.peak(), HUGE_VAL});
    if (axis == ValueAxis::Signed)
        shade({-HUGE_VAL, range.min});
}

void paintThresholdLines(QPainter& painter, const Frame& frame, std::span<const Threshold> thresholds,
                         const Candidate* chosen)
{
    const Theme theme = Theme::current();
    for (const bool chosenPass : {false, true}) {
        for (size_t i = 0; i < thresholds.size(); ++i) {
            const Threshold& threshold = thresholds[i];
            if ((threshold.candidate == chosen) != chosenPass)
                continue;
            QPen pen(theme.method(threshold.candidate->label), chosenPass ? 2.5 : 1.3, Qt::SolidLine, Qt::FlatCap);
            if (!chosenPass) {
                // Lines that coincide show through each other's gaps.
                pen.setDashPattern({5, 4});
                pen.setDashOffset(static_cast<double>(3 * i));
            }
            painter.setPen(pen);
            const double x = frame.pixelX(threshold.x);
            painter.drawLine(QLineF(x, frame.rect.top(), x, frame.rect.bottom()));
        }
    }
}

std::vector<QRectF> placeLabels(std::span<const double> lines, std::span<const double> widths, double height,
                                const QRectF& within)
{
    std::vector<QRectF> boxes;
    for (size_t i = 0; i < lines.size(); ++i) {
        const double x = std::clamp(lines[i], within.left(), within.right());
        const auto isFree = [&](const QRectF& box) {
            return std::ranges::none_of(
                boxes, [&](const QRectF& other) { return other.adjusted(-4, -1, 4, 1).intersects(box); });
        };
        // Like a flag on its line, pointing outward where there is room.
        const bool fitsRight = x + widths[i] <= within.right();
        const bool fitsLeft = x - widths[i] >= within.left();
        const bool toRight = x > within.center().x() ? fitsRight || !fitsLeft : !fitsLeft;
        QRectF box(toRight ? x : x - widths[i], within.top() + 2, widths[i], height);
        while (!isFree(box))
            box.translate(0, height + 3);
        boxes.push_back(box);
    }
    return boxes;
}

void paintThresholdLabels(QPainter& painter, const Frame& frame, std::span<const Threshold> thresholds,
                          const Candidate* chosen)
{
    const Theme theme = Theme::current();
    const QFontMetricsF metrics = painter.fontMetrics();
    std::vector<Threshold> named;
    std::ranges::copy_if(thresholds, std::back_inserter(named), &Threshold::labelled);
    std::ranges::stable_partition(named,
                                  [&](const Threshold& threshold) { return threshold.candidate == chosen; });

    QStringList texts;
    std::vector<double> lines;
    std::vector<double> widths;
    for (const Threshold& threshold : named) {
        const double x = lines.emplace_back(frame.pixelX(threshold.x));
        const QString name = metrics.elidedText(shown(threshold.candidate->label), Qt::ElideRight, 220);
        texts << (x < frame.rect.left() ? "◂ " : "") + name + "  " + shown(formatNumber(threshold.x)) +
                     (x > frame.rect.right() ? " ▸" : "");
        widths.push_back(metrics.horizontalAdvance(texts.back()) + 12);
    }
    const std::vector<QRectF> boxes = placeLabels(lines, widths, metrics.height() + 4, frame.rect);
    for (size_t i = 0; i < named.size(); ++i) {
        const QColor color = theme.method(named[i].candidate->label);
        const bool isChosen = named[i].candidate == chosen;
        painter.setPen(QPen(color, 1));
        painter.setBrush(isChosen ? color : blend(theme.paper, color, 0.08));
        painter.drawRoundedRect(boxes[i], 2, 2);
        painter.setPen(isChosen ? theme.paper : blend(color, theme.ink, 0.25));
        painter.drawText(boxes[i], Qt::AlignCenter, texts[static_cast<qsizetype>(i)]);
    }
}

void paintLevels(QPainter& painter, const Frame& frame, const HistogramBars& bars, const Distribution& data,
                 const Candidate& chosen, ValueAxis axis)
{
    if (!chosen.hasNumbers() || chosen.groups)
        return;
    const std::vector<double> levels = chosen.quantizer.levels();
    std::vector<double> counts = countsPerLevel(data, chosen.quantizer);
    if (axis != ValueAxis::Signed) {
        for (size_t i = 0; i < levels.size() && levels[i] < 0; ++i) {
            const auto mirror = std::ranges::lower_bound(levels, -levels[i]);
            if (mirror != levels.end() && *mirror == -levels[i])
                counts[static_cast<size_t>(mirror - levels.begin())] += std::exchange(counts[i], 0);
        }
    }
    // Of the levels that share a pixel, the tallest is drawn.
    std::map<int, double> tops;
    for (size_t i = 0; i < levels.size(); ++i) {
        const double x = axis == ValueAxis::Signed ? levels[i] : std::abs(levels[i]);
        const double step = i > 0 ? levels[i] - levels[i - 1] : levels[1] - levels[0];
        if (const auto bin = bars.binAt(x); bin && step > 0) {
            double& top = tops.try_emplace(qRound(frame.pixelX(x)), frame.rect.bottom() - 4).first->second;
            top = std::min(top, frame.pixelY(counts[i] * std::min(1.0, bin->first.width() / step)));
        }
    }
    const QColor color = Theme::current().method(chosen.label);
    const bool sparse = static_cast<double>(tops.size()) < frame.rect.width() / 4;
    for (const auto& [x, top] : tops) {
        painter.fillRect(QRectF(x - 0.5, top, 1, frame.rect.bottom() - top), withAlpha(color, sparse ? 0.8 : 0.4));
        painter.fillRect(QRectF(x - 1.5, top - 1, 3, 3), color);
    }
}

} // namespace calibscope::ui
