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
    const bool lowLeads = data.leansNegative();
    std::vector<Threshold> thresholds;
    for (const Candidate& candidate : candidates) {
        if (!candidate.hasNumbers() || !candidate.hasRange())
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
                  ValueAxis axis, std::optional<double> discardedBelow)
{
    if (!chosen.hasNumbers() || !chosen.hasOneScale())
        return;
    const Theme theme = Theme::current();
    const auto shade = [&](Range part) {
        const QRectF area(QPointF(frame.pixelX(part.min), frame.rect.top()),
                          QPointF(frame.pixelX(part.max), frame.rect.bottom()));
        painter.fillRect(area.intersected(frame.rect), withAlpha(theme.clipped, theme.dark ? 0.1 : 0.06));
        // The last bar may reach past the grid although none of its values does.
        if (chosen.metrics.clipped > 0)
            bars.paint(painter, frame, blend(theme.clipped, theme.paper, 0.15), part);
    };
    // By the grid, not the range: a toolkit may mirror its range, and a power of two widens it.
    const Range range = chosen.quantizer.unclipped();
    shade({axis == ValueAxis::Signed ? range.max : range.peak(), HUGE_VAL});
    if (axis != ValueAxis::Signed)
        return;
    if (const double low = discardedBelow.value_or(-HUGE_VAL); low < range.min)
        shade({low, range.min});
    if (discardedBelow)
        bars.paint(painter, frame, theme.rule, {-HUGE_VAL, *discardedBelow});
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
        // A thick edge marks the label's own line among those that it crosses.
        const bool hangsRight = std::abs(boxes[i].left() - lines[i]) < std::abs(boxes[i].right() - lines[i]);
        painter.fillRect(
            QRectF(hangsRight ? boxes[i].left() : boxes[i].right() - 3, boxes[i].top(), 3, boxes[i].height()),
            color);
        painter.setPen(isChosen ? theme.paper : blend(color, theme.ink, 0.25));
        painter.drawText(boxes[i], Qt::AlignCenter, texts[static_cast<qsizetype>(i)]);
    }
}

LevelCounts levelCountsOf(const Distribution& data, const Candidate* chosen, ValueAxis axis)
{
    if (!chosen || !chosen->hasNumbers() || !chosen->hasOneScale())
        return {};
    const std::vector<double> levels = chosen->quantizer.levels();
    const std::vector<double> counts = countsPerLevel(data, chosen->quantizer);
    LevelCounts result;
    for (size_t i = 0; i < levels.size(); ++i)
        result[axis == ValueAxis::Signed ? levels[i] : std::abs(levels[i])] += counts[i];
    return result;
}

double tallestLevel(const LevelCounts& levels, Range within)
{
    double tallest = 0;
    for (auto it = levels.lower_bound(within.min); it != levels.end() && it->first <= within.max; ++it)
        tallest = std::max(tallest, it->second);
    return tallest;
}

void paintLevels(QPainter& painter, const Frame& frame, const LevelCounts& levels, const QColor& color)
{
    // Of the levels that share a pixel, the tallest is drawn.
    std::map<int, double> tops;
    for (auto it = levels.lower_bound(frame.x.range.min); it != levels.end() && it->first <= frame.x.range.max;
         ++it) {
        double& top = tops.try_emplace(qRound(frame.pixelX(it->first)), frame.rect.bottom()).first->second;
        top = std::min(top, frame.pixelY(it->second));
    }
    const bool sparse = static_cast<double>(tops.size()) < frame.rect.width() / 4;
    for (const auto& [x, top] : tops) {
        painter.fillRect(QRectF(x - 0.5, top, 1, frame.rect.bottom() - top), withAlpha(color, sparse ? 0.8 : 0.4));
        painter.fillRect(QRectF(x - 1.5, top - 1, 3, 3), color);
    }
}

} // namespace calibscope::ui
