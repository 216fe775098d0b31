#include "ui/plots/graph_painter.h"

#include "core/report/presentation.h"
#include "ui/common/text.h"
#include "ui/plots/trace_plot.h"

#include <QPainter>

namespace calibscope::ui {
namespace {

/// The ends of the colour scale.
constexpr Range sqnrDb{10, 40};
constexpr Range accumulatedDb{5, 35};

double badnessOf(double sqnr, Range scale)
{
    return std::clamp((scale.max - sqnr) / scale.width(), 0.0, 1.0);
}

/// The operators that do the work stand out from those that only move values.
double emphasisOf(const QString& type)
{
    static const QStringList products{"Attention", "Conv", "ConvTranspose", "Einsum", "Gemm", "LSTM", "MatMul"};
    static const QStringList moves{"Cast",  "Concat", "Expand",  "Flatten",   "Identity", "Reshape",
                                   "Slice", "Split",  "Squeeze", "Transpose", "Unsqueeze"};
    return products.contains(type) ? 0.55 : moves.contains(type) ? 0 : 0.18;
}

} // namespace

GraphPainter::GraphPainter(Document& document, const GraphScene& scene, GraphColoring coloring)
    : m_document(document), m_scene(scene), m_coloring(coloring)
{
    const Units& units = document.session().units();
    for (const GraphScene::Box& box : scene.boxes) {
        if (box.kind == GraphScene::Box::Layer && isQuantized(box.layer) &&
            units.unitOf(*box.layer).appliesTo.size() > 1) {
            const auto count = static_cast<int>(m_badges.size());
            m_badges.try_emplace(units.idOf(*box.layer),
                                 count < 26 ? QString(QChar('A' + count)) : QString::number(count + 1));
        }
    }
    const Trace* trace = coloring == GraphColoring::Accumulated ? document.trace() : nullptr;
    for (const TracedTensor& traced : trace ? std::span(trace->tensors) : std::span<const TracedTensor>()) {
        if (const auto tensor = scene.graph->find(traced.name); tensor && traced.accumulated)
            m_accumulated[*tensor] = *traced.accumulated;
    }
}

bool GraphPainter::isQuantized(std::optional<LayerId> layer) const
{
    const LayerResult* result = layer ? m_document.calibration().result(*layer) : nullptr;
    return result && result->exportedScheme().type != keptFloat;
}

GraphPainter::Figure GraphPainter::figureOf(std::optional<LayerId> layer, TensorId tensor) const
{
    const auto inDecibels = [](double sqnr, Range scale) {
        return Figure{QObject::tr("%1 dB").arg(decibelText(sqnr)), badnessOf(sqnr, scale)};
    };
    if (m_coloring == GraphColoring::Accumulated)
        return m_accumulated.contains(tensor) ? inDecibels(m_accumulated.at(tensor), accumulatedDb) : Figure{};
    if (!isQuantized(layer))
        return {};
    if (m_coloring == GraphColoring::Sqnr) {
        const double sqnr = m_document.calibration().sqnrDb(*layer);
        return std::isfinite(sqnr) ? inDecibels(sqnr, sqnrDb) : Figure{{}, 0};
    }
    const Forecast& forecast = m_document.forecast();
    const auto predicted = forecast.of(m_document.session().units().ownerOf(*layer));
    if (!predicted)
        return {{}, 0};
    return {shown(predictionText(predicted)),
            forecast.greatest() > 0 ? std::min(predicted->error() / forecast.greatest(), 1.0) : 0};
}

QString GraphPainter::labelOf(LayerId layer, TensorId tensor) const
{
    const LayerResult* result = m_document.calibration().result(layer);
    if (!result || result->failure)
        return result ? QObject::tr("failed") : "…";
    const QString type = shown(nameOf(result->exportedScheme().type));
    const QString figure = figureOf(layer, tensor).text;
    // The trace is of another model than the plan's, whose types say nothing about it.
    return figure.isEmpty() ? type : m_coloring == GraphColoring::Accumulated ? figure : type + " · " + figure;
}

QString GraphPainter::badgeOf(LayerId layer) const
{
    const auto found = m_badges.find(m_document.session().units().idOf(layer));
    return found != m_badges.end() ? found->second : QString();
}

QColor GraphPainter::colorOf(std::optional<double> badness) const
{
    if (!badness)
        return blend(m_theme.quietInk, m_theme.paper, 0.35);
    return *badness < 1.0 / 3 ? m_theme.accent
                              : m_theme.severity(*badness < 2.0 / 3 ? Severity::Warning : Severity::Serious);
}

void GraphPainter::paintScene(QPainter& painter) const
{
    for (size_t i = 0; i < m_scene.arrows.size(); ++i)
        paintArrow(painter, m_scene.arrows[i], m_scene.layout.arrows[i]);
    for (size_t i = 0; i < m_scene.boxes.size(); ++i) {
        const GraphScene::Box& box = m_scene.boxes[i];
        painter.save();
        box.kind == GraphScene::Box::Operator ? paintOperator(painter, box, m_scene.layout.boxes[i])
                                              : paintLabel(painter, box, m_scene.layout.boxes[i]);
        painter.restore();
    }
}

void GraphPainter::paintArrow(QPainter& painter, const GraphScene::Arrow& arrow, const QPainterPath& path) const
{
    const bool isUnrounded = arrow.bypasses && m_coloring != GraphColoring::Accumulated &&
                             m_document.plan().placement == Placement::Compute;
    const std::optional<double> badness = isUnrounded ? std::nullopt : figureOf(arrow.layer, arrow.tensor).badness;
    painter.setBrush(Qt::NoBrush);
    painter.setPen(QPen(colorOf(badness), badness ? 2.6 : 1.1, Qt::SolidLine, Qt::FlatCap));
    painter.drawPath(path);
    if (path.isEmpty() || m_scene.boxes[arrow.to].kind == GraphScene::Box::Layer)
        return;
    const QPointF tip = path.currentPosition();
    const double length = badness ? 9 : 7;
    const double back = path.angleAtPercent(1) + 180;
    painter.setBrush(colorOf(badness));
    painter.setPen(Qt::NoPen);
    painter.drawPolygon(QPolygonF{tip - QLineF::fromPolar(1.5, back).p2(),
                                  tip + QLineF::fromPolar(length, back - 28).p2(),
                                  tip + QLineF::fromPolar(length, back + 28).p2()});
}

void GraphPainter::paintOperator(QPainter& painter, const GraphScene::Box& box, const QRectF& rect) const
{
    const double emphasis = emphasisOf(box.title);
    painter.setPen(QPen(emphasis > 0 ? m_theme.bars : blend(m_theme.ink, m_theme.paper, 0.75), 1));
    painter.setBrush(blend(m_theme.paper, m_theme.bars, emphasis));
    painter.drawRoundedRect(rect, 4, 4);
    const QRectF inner = rect.adjusted(0, 4, 0, -4);
    QFont bold = painter.font();
    bold.setBold(emphasis > 0);
    painter.setFont(smallGraphFont(painter.font()));
    painter.setPen(blend(m_theme.ink, m_theme.paper, 0.25));
    painter.drawText(inner, Qt::AlignHCenter | Qt::AlignBottom, box.subtitle);
    painter.setFont(bold);
    painter.setPen(emphasis > 0 ? m_theme.ink : m_theme.quietInk);
    painter.drawText(inner, Qt::AlignHCenter | Qt::AlignTop, box.title);
}

void GraphPainter::paintLabel(QPainter& painter, const GraphScene::Box& box, const QRectF& rect) const
{
    const double radius = rect.height() / 2;
    painter.setFont(smallGraphFont(painter.font()));
    if (box.kind == GraphScene::Box::Port) {
        painter.setPen(QPen(m_theme.quietInk, 1, box.beyond ? Qt::DashLine : Qt::SolidLine));
        painter.setBrush(m_theme.paper);
        painter.drawRoundedRect(rect, radius, radius);
        return painter.drawText(rect, Qt::AlignCenter, box.title);
    }
    const Units& units = m_document.session().units();
    const std::optional<LayerId> current = m_document.focus().layer();
    const QString badge = badgeOf(*box.layer);
    if (box.layer == current || (current && !badge.isEmpty() && units.idOf(*current) == units.idOf(*box.layer))) {
        painter.setPen(
            QPen(m_theme.ink, box.layer == current ? 2 : 1, box.layer == current ? Qt::SolidLine : Qt::DashLine));
        painter.setBrush(Qt::NoBrush);
        painter.drawRoundedRect(rect.adjusted(-3.5, -3.5, 3.5, 3.5), radius + 3.5, radius + 3.5);
    }
    const std::optional<double> badness = figureOf(box.layer, box.tensor).badness;
    painter.setPen(QPen(colorOf(badness), badness ? 1.6 : 1));
    painter.setBrush(blend(m_theme.paper, colorOf(badness), badness ? 0.14 + 0.2 * *badness : 0));
    painter.drawRoundedRect(rect, radius, radius);
    painter.setPen(badness && m_document.calibration().isFresh(*box.layer) ? m_theme.ink : m_theme.quietInk);
    painter.drawText(rect.adjusted(badge.isEmpty() ? 0 : 2 * radius - 4, 0, 0, 0), Qt::AlignCenter,
                     labelOf(*box.layer, box.tensor));
    if (badge.isEmpty())
        return;
    const QRectF disc(rect.topLeft(), QSizeF(2 * radius, 2 * radius));
    painter.setPen(Qt::NoPen);
    painter.setBrush(blend(m_theme.ink, m_theme.paper, 0.2));
    painter.drawEllipse(disc);
    painter.setPen(m_theme.paper);
    painter.drawText(disc, Qt::AlignCenter, badge);
}

void GraphPainter::paintKey(QPainter& painter, const QRectF& strip) const
{
    painter.fillRect(strip, m_theme.paper);
    painter.setFont(smallGraphFont(painter.font()));
    QRectF rest = strip.adjusted(12, 0, 0, 0);
    const auto write = [&](const QString& text, double gap) {
        painter.setPen(m_theme.quietInk);
        painter.drawText(rest, Qt::AlignVCenter, text);
        rest.setLeft(rest.left() + painter.fontMetrics().horizontalAdvance(text) + gap);
    };
    const auto stroke = [&](std::optional<double> badness, double length) {
        painter.fillRect(
            QRectF(rest.left(), rest.center().y() - (badness ? 2.5 : 0.5), length + 0.5, badness ? 5 : 1),
            colorOf(badness));
        rest.setLeft(rest.left() + length);
    };
    const bool isPredicted = m_coloring == GraphColoring::PredictedError;
    const Range scale = m_coloring == GraphColoring::Sqnr ? sqnrDb : accumulatedDb;
    write(isPredicted ? "0%" : QObject::tr("%1 dB").arg(scale.max), 5);
    for (const double badness : {0.0, 0.5, 1.0})
        stroke(badness, 20);
    write(' ' + (isPredicted ? shown(errorText(m_document.forecast().greatest()))
                             : QObject::tr("%1 dB").arg(scale.min)),
          18);
    stroke(std::nullopt, 18);
    write(m_coloring == GraphColoring::Accumulated ? QObject::tr(" exact") : QObject::tr(" float"), 18);
    if (!m_badges.empty())
        write(QObject::tr("A letter marks a shared scale."), 0);
}

} // namespace calibscope::ui
