#include "ui/plots/histogram_plot.h"

#include "core/base/numbers.h"
#include "core/report/presentation.h"
#include "ui/common/text.h"
#include "ui/common/theme.h"

#include <QKeyEvent>
#include <QPainter>

namespace calibscope::ui {
namespace {

constexpr int histogramPanel = 0;
constexpr int curvePanel = 1;
constexpr double grabPixels = 6;

} // namespace

HistogramPlot::HistogramPlot(Document& document) : LayerCanvas(document, tr("Histogram"), {5, 2})
{
    connect(&focus(), &Focus::marksChanged, this, [this] { hasLayer() ? redrawOverlay() : void(); });
    connect(&focus(), &Focus::layerChanged, this, [this] { m_drag.reset(); });
    connect(&focus(), &Focus::candidatesChanged, this, [this] {
        if (hasLayer())
            m_drag ? redrawOverlay() : redraw();
    });
}

void HistogramPlot::setOptions(const Options& options)
{
    m_options = options;
    redraw();
}

QString HistogramPlot::prepareLayer(const LayerDetail& detail)
{
    const Distribution& values = *detail.distribution;
    if (values.zeros == values.count())
        return tr("Every value of this layer is zero.");
    // A manual range is left out, so that the view holds still when one is set.
    Range reach;
    for (const Candidate& candidate : detail.result.candidates) {
        if (candidate.hasNumbers() && candidate.hasRange() && candidate.label != manualLabel)
            reach.max = std::max(reach.max, candidate.range.peak());
    }
    if (detail.heldOut)
        reach.max = std::max({reach.max, detail.heldOut->negative.peak(), detail.heldOut->positive.peak()});
    const Distribution* before = m_options.beforeSmoothing ? detail.distributionBefore.get() : nullptr;
    Axis home = homeAxis(m_options.axis, values, reach);
    if (before) {
        const Range other = homeAxis(m_options.axis, *before).range;
        home.range = {std::min(home.range.min, other.min), std::max(home.range.max, other.max)};
    }
    setHome(home);

    const Axis x = frame().x;
    m_bars = HistogramBars(values, m_options.axis, x, width());
    m_barsBefore = before ? HistogramBars(*before, m_options.axis, x, width()) : HistogramBars();
    m_heldOutBars =
        detail.heldOut && detail.heldOut->count() > 0
            ? HistogramBars(*detail.heldOut, m_options.axis, x, width(), values.count() / detail.heldOut->count())
            : HistogramBars();
    // Importance is noisier than counts, so its bins are wider.
    const Distribution* weighted = detail.judged().weighted.get();
    m_importanceBars =
        weighted ? HistogramBars(*weighted, m_options.axis, x, width() / 2.0, 0.5) : HistogramBars();
    const Candidate* chosen = focus().chosen();
    const double level =
        m_options.levels ? tallestLevel(levelCountsOf(values, chosen, m_options.axis), x.range) : 0;
    setYAxis(histogramPanel,
             HistogramBars::countAxis(std::max({m_bars.tallest(), m_heldOutBars.tallest(), m_barsBefore.tallest(),
                                                m_importanceBars.tallest(), level}),
                                      m_options.logCounts));
    std::vector<Curve> legend = before ? smoothingKey() : std::vector<Curve>();
    if (weighted)
        legend.push_back({tr("importance"), QPen(Theme::current().importance, 1.5)});
    if (detail.heldOut)
        legend.push_back({tr("held-out, scaled to the same total"), QPen(Theme::current().heldOut, 1)});
    if (detail.surviving && m_options.axis == ValueAxis::Signed)
        legend.push_back({tr("discarded by the ReLU or Clip that follows"), QPen(Theme::current().rule, 5)});
    setCurves(histogramPanel, legend);

    // No curve follows from the histogram if each token or block has its own scale.
    setPanelShown(curvePanel, !scheme().isDynamic());
    const ObjectivePlot objective = scheme().isDynamic() ? ObjectivePlot{} : objectivePlot(detail);
    setYAxis(curvePanel, objective.y);
    setCurves(curvePanel, objective.curves);
    return {};
}

bool HistogramPlot::showsOutputError() const
{
    return m_options.objective == Objective::Error && hasLayer() && focus().detail()->predictsRanges();
}

ObjectivePlot HistogramPlot::objectivePlot(const LayerDetail& detail) const
{
    if (m_options.objective == Objective::Divergence)
        return divergencePlot(focus().candidates(), detail.judged(), m_options.axis);
    if (scheme().type == keptFloat)
        return {};
    const Candidate* chosen = focus().chosen();
    const Sweep sweep(detail.judged(), scheme(),
                      chosen && chosen->hasNumbers() ? chosen->range : detail.summary->range(), frame().x,
                      m_options.axis);
    return (showsOutputError() ? outputErrorPlot : errorPlot)(detail, sweep, focus().candidates());
}

std::vector<Threshold> HistogramPlot::thresholds() const
{
    return hasLayer() ? thresholdsOf(focus().candidates(), m_options.axis, focus().judged())
                      : std::vector<Threshold>();
}

void HistogramPlot::paintData(int panel, QPainter& painter, const Frame& frame)
{
    if (panel != histogramPanel)
        return;
    const Theme theme = Theme::current();
    m_barsBefore.paint(painter, frame, theme.before);
    m_bars.paint(painter, frame, m_options.levels ? blend(theme.bars, theme.paper, 0.5) : theme.bars);
    m_heldOutBars.paintOutline(painter, frame, theme.heldOut);
    m_importanceBars.paint(painter, frame, withAlpha(theme.importance, 0.13));
    m_importanceBars.paintOutline(painter, frame, theme.importance);
}

void HistogramPlot::paintOverlay(int panel, QPainter& painter, const Frame& frame)
{
    const Theme theme = Theme::current();
    const std::vector<Threshold> lines = thresholds();
    const Candidate* chosen = focus().chosen();
    if (chosen)
        paintClipped(painter, frame, panel == histogramPanel ? m_bars : HistogramBars(), *chosen, m_options.axis,
                     focus().detail()->result.discardedBelow);
    if (panel == histogramPanel && chosen && m_options.levels)
        paintLevels(painter, frame, levelCountsOf(*focus().distribution(), chosen, m_options.axis),
                    theme.method(chosen->label));
    if (const auto kept = focus().tail(); kept && panel == histogramPanel) {
        const bool isLow = m_options.axis == ValueAxis::Signed && std::isfinite(kept->min);
        const Range tail = isLow ? Range{-HUGE_VAL, kept->min} : Range{kept->max, HUGE_VAL};
        const QRectF area(QPointF(frame.pixelX(tail.min), frame.rect.top()),
                          QPointF(frame.pixelX(tail.max), frame.rect.bottom()));
        painter.fillRect(area.intersected(frame.rect), withAlpha(theme.accent, 0.13));
        m_bars.paint(painter, frame, theme.accent, tail);
    }
    paintThresholdLines(painter, frame, lines, chosen);
    if (panel == histogramPanel)
        paintThresholdLabels(painter, frame, lines, chosen);
    else
        paintObjectiveMarks(painter, frame, lines);
}

void HistogramPlot::paintObjectiveMarks(QPainter& painter, const Frame& frame,
                                        std::span<const Threshold> lines) const
{
    const Theme theme = Theme::current();
    const bool divergence = m_options.objective == Objective::Divergence;
    if (hasLayer() && scheme().type == keptFloat) {
        painter.setPen(theme.quietInk);
        painter.drawText(frame.rect, Qt::AlignCenter, tr("This layer stays float, so it has no error."));
    } else if (divergence && std::ranges::all_of(focus().candidates(), [](const Candidate& candidate) {
                   return candidate.divergences.values.empty();
               })) {
        painter.setPen(theme.quietInk);
        painter.drawText(frame.rect, Qt::AlignCenter, tr("No KL method is among the candidates."));
    }
    for (const Threshold& line : divergence ? std::span<const Threshold>() : lines) {
        const Metrics& metrics = line.candidate->metrics;
        const double error =
            showsOutputError() ? 100 * metrics.predicted.value_or(Prediction{}).error() : metrics.mse();
        painter.setPen(QPen(theme.paper, 1));
        painter.setBrush(theme.method(line.candidate->label));
        painter.drawEllipse(QPointF(frame.pixelX(line.x), frame.pixelY(error)), 4, 4);
    }
}

QString HistogramPlot::describe(int panel, double x) const
{
    if (!hasLayer() || m_drag)
        return {};
    const Distribution& values = *focus().distribution();
    if (panel == histogramPanel) {
        const bool isSigned = m_options.axis == ValueAxis::Signed;
        const auto shareBeyond = [&](const Distribution& some) {
            const double beyond = (!isSigned || x < 0 ? some.negative.countAbove(std::abs(x)) : 0) +
                                  (!isSigned || x >= 0 ? some.positive.countAbove(std::abs(x)) : 0);
            return shown(formatShare(beyond > 0 ? beyond / some.count() : 0));
        };
        const QString text = tr("%1\n%2 of all lie further out").arg(describeBin(m_bars, x), shareBeyond(values));
        const auto& weighted = focus().judged().weighted;
        return weighted ? tr("%1,\nwith %2 of the importance").arg(text, shareBeyond(*weighted)) : text;
    }
    const Candidate* chosen = focus().chosen();
    if (!chosen || !chosen->hasNumbers() || x == 0)
        return {};
    const bool isLowEnd = m_options.axis == ValueAxis::Signed ? x < 0 : values.leansNegative();
    const Candidate there = focus().detail()->withRange(withEndAt(chosen->range, isLowEnd, x, scheme()));
    const QString text = tr("range %1\nSQNR %2 dB, %3 clipped")
                             .arg(shown(rangeText(there.range)), shown(sqnrText(there.metrics)),
                                  shown(formatShare(there.metrics.clipped)));
    return there.metrics.predicted
               ? tr("%1\noutput error %2").arg(text, shown(predictionText(there.metrics.predicted)))
               : text;
}

std::optional<Threshold> HistogramPlot::thresholdNear(double pixel, bool includeManual) const
{
    std::optional<Threshold> nearest;
    double least = grabPixels;
    for (const Threshold& threshold : thresholds()) {
        // Of lines that nearly coincide, the chosen one is meant.
        const double distance =
            std::abs(frame().pixelX(threshold.x) - pixel) - (threshold.candidate == focus().chosen() ? 2 : 0);
        if (distance < least && (includeManual || threshold.candidate->label != manualLabel)) {
            least = distance;
            nearest = threshold;
        }
    }
    return nearest;
}

Range HistogramPlot::moved(Range range, bool isLowEnd, double pixel) const
{
    const double sign = isLowEnd && m_options.axis == ValueAxis::Signed ? -1 : 1;
    const double onePixel = std::abs(frame().valueX(pixel + 1) - frame().valueX(pixel));
    const double magnitude = std::max(sign * frame().valueX(pixel), onePixel);
    // No more digits than a pixel can tell, so that the number reads well in the project file.
    const int digits = std::clamp(static_cast<int>(std::log10(magnitude / onePixel)) + 3, 3, 9);
    return withEndAt(range, isLowEnd, parseNumber(formatNumber(magnitude, digits)).value_or(magnitude), scheme());
}

void HistogramPlot::selectTail(double pixel)
{
    // Dragged inward or outward, the tail starts at the end nearer zero.
    const double x = std::ranges::min({frame().valueX(pixel), frame().valueX(*m_tailFrom)}, {},
                                      [](double end) { return std::abs(end); });
    if (m_options.axis != ValueAxis::Signed)
        focus().setTail(Range{-std::abs(x), std::abs(x)});
    else
        focus().setTail(x < 0 ? Range{x, HUGE_VAL} : Range{-HUGE_VAL, x});
}

void HistogramPlot::mousePressEvent(QMouseEvent* event)
{
    const double pixel = event->position().x();
    const bool left = event->button() == Qt::LeftButton && hasLayer();
    m_tailFrom = left && event->modifiers().testFlag(Qt::ShiftModifier) ? std::optional(pixel) : std::nullopt;
    if (m_tailFrom)
        selectTail(pixel);
    else if (const auto line = thresholdNear(pixel, true); line && left)
        m_drag = {line->candidate->range, line->isLowEnd, pixel};
    else
        Canvas::mousePressEvent(event);
}

void HistogramPlot::mouseMoveEvent(QMouseEvent* event)
{
    const double pixel = event->position().x();
    if (m_tailFrom)
        return selectTail(pixel);
    if (!m_drag || !hasLayer()) {
        setCursor(thresholdNear(pixel, true) ? Qt::SplitHCursor : Qt::ArrowCursor);
        return Canvas::mouseMoveEvent(event);
    }
    m_drag->moved |= std::abs(pixel - m_drag->pressedAt) >= 2;
    if (!m_drag->moved)
        return;
    const auto snap =
        event->modifiers().testFlag(Qt::ControlModifier) ? std::nullopt : thresholdNear(pixel, false);
    m_drag->range = snap && snap->isLowEnd == m_drag->isLowEnd
                        ? withEndAt(m_drag->range, m_drag->isLowEnd, snap->x, scheme())
                        : moved(m_drag->range, m_drag->isLowEnd, pixel);
    focus().preview(m_drag->range);
}

void HistogramPlot::mouseReleaseEvent(QMouseEvent* event)
{
    m_tailFrom.reset();
    if (const auto drag = std::exchange(m_drag, std::nullopt); drag && drag->moved)
        document().setManualRange(drag->range);
    Canvas::mouseReleaseEvent(event);
}

void HistogramPlot::nudge(double pixels, bool otherEnd)
{
    for (const Threshold& line : thresholds()) {
        if (line.candidate == focus().chosen() && line.labelled != otherEnd)
            return document().setManualRange(
                moved(line.candidate->range, line.isLowEnd, frame().pixelX(line.x) + pixels), "nudge");
    }
}

void HistogramPlot::keyPressEvent(QKeyEvent* event)
{
    const auto held = [&](Qt::KeyboardModifier modifier) { return event->modifiers().testFlag(modifier); };
    if (event->key() == Qt::Key_Escape) {
        m_drag.reset();
        focus().preview(std::nullopt);
        focus().setTail(std::nullopt);
    } else if ((event->key() == Qt::Key_Left || event->key() == Qt::Key_Right) && !held(Qt::ControlModifier) &&
               !m_drag) {
        nudge((event->key() == Qt::Key_Left ? -1 : 1) * (held(Qt::ShiftModifier) ? 10 : 1), held(Qt::AltModifier));
    } else {
        Canvas::keyPressEvent(event);
    }
}

} // namespace calibscope::ui
