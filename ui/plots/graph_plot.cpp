#include "ui/plots/graph_plot.h"

#include "core/base/numbers.h"
#include "ui/common/text.h"
#include "ui/common/widgets.h"

#include <QBuffer>
#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

namespace calibscope::ui {
namespace {

constexpr Range zooms{0.05, 4};
constexpr double margin = 16;

} // namespace

GraphPlot::GraphPlot(Document& document) : m_document(document)
{
    named(this, tr("Graph"));
    setMouseTracking(true);
    setFocusPolicy(Qt::StrongFocus);
    setMinimumSize(240, 120);
    const auto repaint = [this] { update(); };
    connect(&document.calibration(), &Calibration::rowsChanged, this, repaint);
    connect(&document.focus(), &Focus::layerChanged, this, repaint);
    connect(&document, &Document::changed, this, repaint);
}

void GraphPlot::setScene(std::shared_ptr<const GraphScene> scene, TensorId centre)
{
    setMessage({});
    m_scene = std::move(scene);
    lookAt(m_scene->layout.boxes[m_scene->boxOf(centre).value_or(0)].center());
}

void GraphPlot::setMessage(const QString& message)
{
    m_scene.reset();
    m_message = message;
    setAccessibleDescription(message);
    update();
}

void GraphPlot::setColoring(GraphColoring coloring)
{
    m_coloring = coloring;
    update();
}

void GraphPlot::reveal(TensorId tensor)
{
    if (const auto box = m_scene->boxOf(tensor); box && !area().contains(pixelsOf(*box)))
        lookAt(m_scene->layout.boxes[*box].center());
}

QRectF GraphPlot::keyStrip() const
{
    return {0, 0, static_cast<double>(width()), fontMetrics().height() + 10.0};
}

QRectF GraphPlot::area() const
{
    return QRectF(rect()).adjusted(0, keyStrip().height(), 0, 0);
}

QTransform GraphPlot::transform() const
{
    return QTransform::fromTranslate(area().center().x(), area().center().y())
        .scale(m_zoom, m_zoom)
        .translate(-m_centre.x(), -m_centre.y());
}

void GraphPlot::lookAt(QPointF centre)
{
    if (!m_scene)
        return;
    // The scene fills the view as far as it can, and lies in the middle where it is smaller.
    const QRectF bounds = m_scene->layout.bounds;
    const QSizeF slack =
        (bounds.size() - (area().size() - 2 * QSizeF(margin, margin)) / m_zoom).expandedTo({0, 0}) / 2;
    const QPointF offset = centre - bounds.center();
    m_centre = bounds.center() + QPointF(std::clamp(offset.x(), -slack.width(), slack.width()),
                                         std::clamp(offset.y(), -slack.height(), slack.height()));
    update();
}

void GraphPlot::resetView()
{
    if (!m_scene)
        return;
    const QSizeF size = m_scene->layout.bounds.size();
    m_zoom = std::clamp(
        std::min((area().width() - 2 * margin) / size.width(), (area().height() - 2 * margin) / size.height()),
        zooms.min, 1.0);
    lookAt(m_centre);
}

void GraphPlot::zoomBy(double factor)
{
    zoomAt(factor, area().center());
}

void GraphPlot::zoomAt(double factor, QPointF pixel)
{
    const QPointF fixed = transform().inverted().map(pixel);
    m_zoom = std::clamp(m_zoom * factor, zooms.min, zooms.max);
    lookAt(fixed - (pixel - area().center()) / m_zoom);
}

void GraphPlot::paint(QPaintDevice& device)
{
    QPainter painter(&device);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setFont(font());
    painter.fillRect(rect(), Theme::current().paper);
    if (!m_scene) {
        painter.setPen(Theme::current().quietInk);
        return painter.drawText(rect().adjusted(40, 0, -40, 0), Qt::AlignCenter | Qt::TextWordWrap, m_message);
    }
    const GraphPainter graph(m_document, *m_scene, m_coloring);
    painter.setTransform(transform());
    graph.paintScene(painter);
    painter.resetTransform();
    graph.paintKey(painter, keyStrip());
}

void GraphPlot::paintEvent(QPaintEvent*)
{
    paint(*this);
}

QByteArray GraphPlot::image(const QString& format)
{
    if (format != "png")
        return drawing(format, [this](QPaintDevice& device) { paint(device); });
    QPixmap pixels(2 * size());
    pixels.setDevicePixelRatio(2);
    paint(pixels);
    QBuffer buffer;
    pixels.save(&buffer, "PNG");
    return buffer.data();
}

std::optional<size_t> GraphPlot::boxAt(QPointF pixel) const
{
    for (size_t box = 0; m_scene && area().contains(pixel) && box < m_scene->boxes.size(); ++box) {
        if (pixelsOf(box).adjusted(-2, -2, 2, 2).contains(pixel))
            return box;
    }
    return std::nullopt;
}

QString GraphPlot::describe(size_t index) const
{
    const GraphScene::Box& box = m_scene->boxes[index];
    const QString name = shown((*m_scene->graph)[box.beyond.value_or(box.tensor)].name);
    if (box.kind != GraphScene::Box::Layer)
        return box.beyond                          ? tr("Go to %1").arg(name)
               : box.kind == GraphScene::Box::Port ? name
                                                   : box.title + '\n' + name;
    QStringList lines{name, GraphPainter(m_document, *m_scene, m_coloring).labelOf(*box.layer, box.tensor)};
    if (const size_t sharing = m_document.session().units().unitOf(*box.layer).appliesTo.size(); sharing > 1)
        lines << tr("Shares its scale with %1.").arg(shown(counted(sharing - 1, "other layer")));
    return lines.join('\n');
}

bool GraphPlot::event(QEvent* event)
{
    if (event->type() == QEvent::Resize)
        lookAt(m_centre);
    if (event->type() != QEvent::ToolTip)
        return Figure::event(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    const auto box = boxAt(help->pos());
    QToolTip::showText(help->globalPos(), box ? plainTip(describe(*box)) : QString(), this);
    return true;
}

void GraphPlot::mousePressEvent(QMouseEvent* event)
{
    if (event->button() == Qt::LeftButton || event->button() == Qt::MiddleButton)
        m_pressedAt = event->position();
    m_panning = false;
}

void GraphPlot::mouseMoveEvent(QMouseEvent* event)
{
    if (m_pressedAt && (m_panning || (event->position() - *m_pressedAt).manhattanLength() > 4)) {
        m_panning = true;
        lookAt(m_centre - (event->position() - *std::exchange(m_pressedAt, event->position())) / m_zoom);
    }
    setCursor(m_pressedAt && m_panning   ? Qt::ClosedHandCursor
              : boxAt(event->position()) ? Qt::PointingHandCursor
                                         : Qt::OpenHandCursor);
}

void GraphPlot::mouseReleaseEvent(QMouseEvent* event)
{
    const auto box = boxAt(event->position());
    if (std::exchange(m_pressedAt, std::nullopt) && !m_panning && box)
        emit boxClicked(m_scene->boxes[*box]);
}

void GraphPlot::mouseDoubleClickEvent(QMouseEvent* event)
{
    const auto box = boxAt(event->position());
    if (!box)
        resetView();
    else if (m_scene->boxes[*box].layer && m_scene->boxes[*box].kind != GraphScene::Box::Port)
        emit layerOpened();
}

void GraphPlot::wheelEvent(QWheelEvent* event)
{
    zoomAt(std::pow(1.2, event->angleDelta().y() / 120.0), event->position());
}

void GraphPlot::keyPressEvent(QKeyEvent* event)
{
    const double step = 80 / m_zoom;
    switch (event->key()) {
    case Qt::Key_Plus:
    case Qt::Key_Equal: return zoomBy(1.5);
    case Qt::Key_Minus: return zoomBy(1 / 1.5);
    case Qt::Key_Left: return lookAt(m_centre - QPointF(step, 0));
    case Qt::Key_Right: return lookAt(m_centre + QPointF(step, 0));
    case Qt::Key_Up: return lookAt(m_centre - QPointF(0, step));
    case Qt::Key_Down: return lookAt(m_centre + QPointF(0, step));
    case Qt::Key_Home: return resetView();
    default: Figure::keyPressEvent(event);
    }
}

} // namespace calibscope::ui
