#include "ui/plots/run_plots.h"

#include "core/report/presentation.h"
#include "ui/common/text.h"
#include "ui/common/theme.h"
#include "ui/plots/extent_bars.h"
#include "ui/workbench/runs.h"

#include <QMouseEvent>
#include <QPainter>

namespace calibscope::ui {
namespace {

/// Within what a log axis can show.
double percentOf(double error)
{
    return 100 * std::clamp(error, 1e-6, 10.0);
}

QPointF pixelOf(const Frame& frame, const Run& run)
{
    return {frame.pixelX(run.measured.speedUp()), frame.pixelY(percentOf(run.measured.error))};
}

std::span<const InputError> inputsOf(const Runs& runs)
{
    return runs.selected() ? std::span(runs.selected()->measured.inputs) : std::span<const InputError>();
}

bool disagrees(const InputError& input)
{
    return input.agreement.value_or(1) < 0.5;
}

} // namespace

RunsPlot::RunsPlot(Runs& runs) : Canvas(tr("Error against speed"), {1}), m_runs(runs)
{
    connect(&runs, &Runs::changed, this, &RunsPlot::redraw);
}

void RunsPlot::prepare()
{
    setMessage(m_runs.all().empty()
                   ? tr("Press Quantize to build the model from the plan, and to measure it against float.")
                   : QString());
    double fastest = 1;
    Range errors{HUGE_VAL, 0};
    for (const Run& run : m_runs.all()) {
        fastest = std::max(fastest, run.measured.speedUp());
        errors = {std::min(errors.min, percentOf(run.measured.error)),
                  std::max(errors.max, percentOf(run.measured.error))};
    }
    setHome({Axis::Linear, {0, 1.25 * fastest}, tr("speed-up over float")});
    const bool isWide = errors.max > 20 * errors.min;
    setYAxis(0, {isWide ? Axis::Log : Axis::Linear,
                 isWide ? Range{errors.min / 2, errors.max * 3} : Range{0, 1.3 * std::max(errors.max, 1e-4)},
                 tr("measured error, %")});
}

void RunsPlot::paintOverlay(int, QPainter& painter, const Frame& frame)
{
    const Theme theme = Theme::current();
    const QRectF slower(frame.rect.topLeft(), QPointF(frame.pixelX(1), frame.rect.bottom()));
    painter.fillRect(slower, withAlpha(theme.ink, 0.05));
    painter.setPen(theme.quietInk);
    painter.drawText(slower.adjusted(2, 0, -6, -4), Qt::AlignRight | Qt::AlignBottom | Qt::TextWordWrap,
                     tr("slower than float"));

    QRegion taken;
    std::vector<const Run*> labelled{m_runs.selected()};
    for (const Run& run : m_runs.all()) {
        const bool isSelected = &run == m_runs.selected();
        const QColor color = run.origin ? theme.accent : theme.severity(Severity::Warning);
        painter.setPen(QPen(color, 2));
        painter.setBrush(m_runs.isOutdated(run) ? theme.paper : color);
        painter.drawEllipse(pixelOf(frame, run), 5, 5);
        painter.setPen(QPen(theme.ink, 1.2));
        painter.setBrush(Qt::NoBrush);
        isSelected ? painter.drawEllipse(pixelOf(frame, run), 9, 9) : void(labelled.push_back(&run));
        taken += QRectF(pixelOf(frame, run), QSizeF()).adjusted(-6, -6, 6, 6).toRect();
    }
    for (const Run* run : m_runs.all().empty() ? std::vector<const Run*>() : labelled) {
        const QString title = painter.fontMetrics().elidedText(run->title, Qt::ElideMiddle, 180);
        QRectF box = painter.boundingRect(frame.rect, Qt::AlignLeft, title);
        const QPointF aside(box.width() / 2 + 13, 0);
        const QPointF above(0, box.height() / 2 + 10);
        for (const QPointF offset : {aside, -aside, -above, above}) {
            box.moveCenter(pixelOf(frame, *run) + offset);
            if (frame.rect.contains(box) && !taken.intersects(box.toRect())) {
                taken += box.toRect();
                painter.drawText(box, title);
                break;
            }
        }
    }
}

void RunsPlot::mouseReleaseEvent(QMouseEvent* event)
{
    Canvas::mouseReleaseEvent(event);
    const auto distance = [&](const Run& run) {
        return QLineF(pixelOf(frame(), run), event->position()).length();
    };
    const auto nearest = std::ranges::min_element(m_runs.all(), {}, distance);
    if (nearest != m_runs.all().end() && distance(*nearest) < 20)
        m_runs.select(static_cast<size_t>(nearest - m_runs.all().begin()));
}

InputErrorPlot::InputErrorPlot(Runs& runs) : Canvas(tr("Input errors"), {1}), m_runs(runs)
{
    connect(&runs, &Runs::changed, this, &InputErrorPlot::redraw);
}

void InputErrorPlot::prepare()
{
    const Theme theme = Theme::current();
    const std::span<const InputError> inputs = inputsOf(m_runs);
    if (inputs.empty())
        return;
    const Run& run = *m_runs.selected();
    setHome(indexAxis(
        inputs.size(),
        (m_runs.isOutdated(run) ? tr("input of %1, which is outdated") : tr("input of %1")).arg(run.title)));
    setYAxis(0, {Axis::Linear,
                 {0, 1.1 * percentOf(std::ranges::max(inputs, {}, &InputError::error).error)},
                 tr("measured error, %")});
    std::vector<Curve> key{{tr("calibration"), QPen(theme.bars, 6)}};
    if (inputs.back().isHeldOut)
        key.push_back({tr("held out"), QPen(theme.heldOut, 6)});
    if (std::ranges::any_of(inputs, disagrees))
        key.push_back({tr("another top-1"), QPen(theme.clipped, 6)});
    setCurves(0, key);
}

void InputErrorPlot::paintData(int, QPainter& painter, const Frame& frame)
{
    const Theme theme = Theme::current();
    const std::span<const InputError> inputs = inputsOf(m_runs);
    const double width = std::max(1.0, std::floor(0.8 * frame.rect.width() / frame.x.range.width()));
    // Those that disagree come last, so that no neighbour covers them.
    for (const bool wanted : {false, true}) {
        for (size_t i = 0; i < inputs.size(); ++i) {
            const double top = std::min(frame.pixelY(percentOf(inputs[i].error)), frame.rect.bottom() - 2);
            const QRectF bar(std::round(frame.pixelX(static_cast<double>(i)) - width / 2), top, width,
                             frame.rect.bottom() - top);
            if (disagrees(inputs[i]) == wanted)
                painter.fillRect(bar, wanted                ? theme.clipped
                                      : inputs[i].isHeldOut ? blend(theme.heldOut, theme.paper, 0.35)
                                                            : theme.bars);
        }
    }
}

void InputErrorPlot::paintOverlay(int, QPainter& painter, const Frame& frame)
{
    const auto picked = m_runs.pickedInput();
    if (!picked)
        return;
    const Theme theme = Theme::current();
    paintIndexMark(painter, frame, *picked, withAlpha(theme.accent, 0.25));
    const InputError& input = inputsOf(m_runs)[*picked];
    const QString text = tr("%1: %2").arg(input.title(), shown(errorText(input.error)));
    QRectF box = painter.boundingRect(frame.rect, Qt::AlignLeft, text).adjusted(0, 0, 8, 2);
    const double x = frame.pixelX(static_cast<double>(*picked));
    box.moveLeft(x + 6 + box.width() < frame.rect.right() ? x + 6 : x - 6 - box.width());
    painter.fillRect(box, withAlpha(theme.paper, 0.85));
    painter.setPen(theme.ink);
    painter.drawText(box, Qt::AlignCenter, text);
}

std::optional<size_t> InputErrorPlot::inputAt(double x) const
{
    const std::span<const InputError> inputs = inputsOf(m_runs);
    const double reach = std::max(0.5, 2 * frame().x.range.width() / frame().rect.width());
    std::optional<size_t> worst;
    for (size_t i = 0; i < inputs.size(); ++i) {
        if (std::abs(static_cast<double>(i) - x) <= reach && (!worst || inputs[i].error > inputs[*worst].error))
            worst = i;
    }
    return worst;
}

QString InputErrorPlot::describe(int, double x) const
{
    const auto index = inputAt(x);
    if (!index)
        return {};
    const InputError& input = inputsOf(m_runs)[*index];
    return tr("%1: error %2\n%3")
        .arg(input.title(), shown(errorText(input.error)),
             fontMetrics().elidedText(input.name, Qt::ElideMiddle, 360));
}

void InputErrorPlot::clicked(int, double x)
{
    m_runs.pickInput(inputAt(x));
}

} // namespace calibscope::ui
