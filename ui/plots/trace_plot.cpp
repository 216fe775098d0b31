#include "ui/plots/trace_plot.h"

#include "core/graph/layer_names.h"
#include "ui/common/text.h"
#include "ui/common/theme.h"
#include "ui/document/document.h"
#include "ui/plots/extent_bars.h"

#include <QPainter>

namespace calibscope::ui {
namespace {

/// Beyond these, a figure only says "ruined" or "harmless".
constexpr Range shownDb{-10, 60};
constexpr size_t mostJumpsMarked = 3;

double plotted(double sqnr)
{
    return std::clamp(sqnr, shownDb.min, shownDb.max);
}

std::optional<double> weightSqnrOf(const TracedTensor& tensor)
{
    return tensor.weight ? tensor.weight->inLayer : std::nullopt;
}

} // namespace

QString decibelText(std::optional<double> sqnr)
{
    return sqnr ? QString::number(*sqnr, 'f', 1) : "–";
}

TracePlot::TracePlot(Document& document) : Canvas(tr("Trace"), {1}), m_document(document)
{
    connect(&document, &Document::attachmentsChanged, this, &TracePlot::redraw);
    connect(&document.focus(), &Focus::layerChanged, this, &TracePlot::redrawOverlay);
}

std::span<const TracedTensor> TracePlot::tensors() const
{
    const Trace* trace = m_document.trace();
    return trace ? std::span(trace->tensors) : std::span<const TracedTensor>();
}

double TracePlot::positionOf(const TracedTensor& tensor) const
{
    return static_cast<double>(&tensor - tensors().data()) + 1;
}

void TracePlot::prepare()
{
    const Theme theme = Theme::current();
    setHome({Axis::Index, {0.4, static_cast<double>(tensors().size()) + 0.6}, tr("tensor, in execution order")});
    Curve accumulated{tr("accumulated"), QPen(theme.accent, tensors().size() < 400 ? 2 : 1)};
    Range decibels{20, 30};
    for (const TracedTensor& tensor : tensors()) {
        if (tensor.accumulated) {
            accumulated.x.push_back(positionOf(tensor));
            accumulated.y.push_back(plotted(*tensor.accumulated));
        }
        for (const std::optional<double>& sqnr : {tensor.accumulated, tensor.local, weightSqnrOf(tensor)})
            decibels = sqnr ? Range{std::min(decibels.min, plotted(*sqnr)), std::max(decibels.max, plotted(*sqnr))}
                            : decibels;
    }
    // The jumps' labels go below all data.
    const double labels =
        static_cast<double>(markedJumps().size()) * (fontMetrics().height() + 2) / std::max(height() - 90, 120);
    setYAxis(0,
             {Axis::Linear,
              {decibels.min - 2 - (decibels.width() + 5) * labels / (1 - std::min(labels, 0.5)), decibels.max + 3},
              tr("SQNR, dB")});
    setCurves(0,
              {accumulated,
               {tr("local: its rounding alone"), QPen(theme.bars, 7, Qt::SolidLine, Qt::RoundCap), {}, {}, true},
               {tr("its weight alone"), QPen(theme.severity(Severity::Warning), 7), {}, {}, true}});
}

void TracePlot::paintData(int, QPainter& painter, const Frame& frame)
{
    const Theme theme = Theme::current();
    const double radius = std::clamp(0.35 * frame.rect.width() / frame.x.range.width(), 2.0, 3.5);
    const auto pointOf = [&](const TracedTensor& tensor, double sqnr) {
        return QPointF(frame.pixelX(positionOf(tensor)), frame.pixelY(plotted(sqnr)));
    };
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    QPolygonF area;
    for (const TracedTensor& tensor : tensors()) {
        if (tensor.accumulated)
            area << pointOf(tensor, *tensor.accumulated);
    }
    if (!area.isEmpty())
        area << QPointF(area.back().x(), frame.rect.bottom()) << QPointF(area.front().x(), frame.rect.bottom());
    painter.setBrush(withAlpha(theme.accent, 0.08));
    painter.drawPolygon(area);
    for (const TracedTensor& tensor : tensors()) {
        painter.setBrush(theme.bars);
        if (tensor.local)
            painter.drawEllipse(pointOf(tensor, *tensor.local), radius, radius);
        painter.setBrush(theme.severity(Severity::Warning));
        if (const auto sqnr = weightSqnrOf(tensor))
            painter.drawRect(QRectF(pointOf(tensor, *sqnr), QSizeF()).adjusted(-radius, -radius, radius, radius));
    }
}

void TracePlot::paintOverlay(int, QPainter& painter, const Frame& frame)
{
    const auto current = std::ranges::find(tensors(), m_document.focus().layerName(), &TracedTensor::name);
    if (current != tensors().end())
        paintIndexMark(painter, frame, static_cast<uint64_t>(positionOf(*current)),
                       withAlpha(Theme::current().accent, 0.16));
    paintJumps(painter, frame);
}

std::vector<const TracedTensor*> TracePlot::markedJumps() const
{
    if (tensors().empty())
        return {};
    std::vector<const TracedTensor*> jumps = m_document.trace()->jumps();
    jumps.resize(std::min(jumps.size(), mostJumpsMarked));
    std::ranges::sort(jumps);
    return jumps;
}

void TracePlot::paintJumps(QPainter& painter, const Frame& frame) const
{
    const Theme theme = Theme::current();
    // The first is the lowest, so that no line crosses a label that runs to the right.
    double bottom = frame.rect.bottom() - 2;
    std::vector<std::pair<QRectF, QString>> labels;
    for (const TracedTensor* jump : markedJumps()) {
        const QPointF foot(frame.pixelX(positionOf(*jump)), frame.pixelY(plotted(*jump->accumulated)));
        if (!frame.rect.contains(foot))
            continue;
        const QString text = tr("%1 in %2")
                                 .arg(jump->isLost() ? tr("all lost") : tr("−%1 dB").arg(qRound(jump->drop())),
                                      painter.fontMetrics().elidedText(shown(withoutExporterMarks(jump->name)),
                                                                       Qt::ElideLeft, 260));
        QRectF box = painter.boundingRect(frame.rect, Qt::AlignLeft, text);
        box.moveBottomLeft({std::min(foot.x() + 5, frame.rect.right() - box.width()), bottom});
        bottom = box.top() - 2;
        painter.setBrush(Qt::NoBrush);
        painter.setPen(QPen(theme.clipped, 2));
        painter.drawEllipse(foot, 6, 6);
        painter.setPen(QPen(theme.clipped, 1));
        painter.drawLine(
            QLineF(foot.x(), foot.y() + 6, foot.x(), box.left() > foot.x() ? box.bottom() - 2 : box.top()));
        labels.emplace_back(box, text);
    }
    for (const auto& [box, text] : labels) {
        painter.fillRect(box, blend(theme.paper, theme.accent, 0.08));
        painter.drawText(box, text);
    }
}

const TracedTensor* TracePlot::tensorAt(double x) const
{
    const double reach = std::max(0.5, 2 * frame().x.range.width() / frame().rect.width());
    const TracedTensor* worst = nullptr;
    for (const TracedTensor& tensor : tensors()) {
        if (std::abs(positionOf(tensor) - x) <= reach &&
            (!worst || tensor.accumulated.value_or(HUGE_VAL) < worst->accumulated.value_or(HUGE_VAL)))
            worst = &tensor;
    }
    return worst;
}

QString TracePlot::describe(int, double x) const
{
    const TracedTensor* tensor = tensorAt(x);
    if (!tensor)
        return {};
    QStringList lines{fontMetrics().elidedText(shown(tensor->name), Qt::ElideLeft, 360),
                      tr("accumulated %1 dB").arg(decibelText(tensor->accumulated))};
    if (!tensor->type.empty())
        lines << tr("local %1 dB, as %2").arg(decibelText(tensor->local), shown(tensor->type));
    if (const auto sqnr = weightSqnrOf(*tensor))
        lines << tr("its weight alone %1 dB, with %2")
                     .arg(decibelText(sqnr), tensor->weight->scales == 1
                                                 ? tr("one scale")
                                                 : tr("%1 scales").arg(tensor->weight->scales));
    return lines.join('\n');
}

void TracePlot::clicked(int, double x)
{
    if (const TracedTensor* tensor = tensorAt(x))
        emit layerClicked(tensor->layer);
}

} // namespace calibscope::ui
