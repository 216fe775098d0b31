// What mouse and keys do to a canvas.
#include "ui/plots/canvas.h"

#include <QMouseEvent>

#include <algorithm>
#include <cmath>

namespace calibscope::ui {

double Axis::shareOf(double value) const
{
    const double share = kind != Log ? (value - range.min) / range.width()
                         : value > 0 ? std::log(value / range.min) / std::log(range.max / range.min)
                                     : -1;
    // QPainter works in integers.
    return std::clamp(share, -100.0, 100.0);
}

double Axis::valueAt(double share) const
{
    return kind == Log ? range.min * std::pow(range.max / range.min, share) : range.min + share * range.width();
}

void Canvas::resetView()
{
    m_x = m_home;
    redraw();
}

void Canvas::zoomAt(double factor, double centreShare)
{
    setView(centreShare - centreShare / factor, centreShare + (1 - centreShare) / factor);
}

void Canvas::setView(double lowShare, double highShare)
{
    // Within half the home range of it, and no closer than float32 or whole indices make worthwhile.
    const Range view{std::max(m_x.valueAt(lowShare), m_home.valueAt(-0.5)),
                     std::min(m_x.valueAt(highShare), m_home.valueAt(1.5))};
    const bool panned = std::abs(highShare - lowShare - 1) < 1e-9;
    const bool blocked = view.min != m_x.valueAt(lowShare) || view.max != m_x.valueAt(highShare);
    const double narrowest = m_x.kind == Axis::Index ? 3 : std::max(1e-3 * view.peak(), 1e-40);
    if ((panned && blocked) || (view.width() < narrowest && view.width() < m_x.range.width()))
        return;
    m_x.range = view;
    redraw();
}

std::optional<int> Canvas::panelUnderPointer() const
{
    for (const int panel : m_shownPanels) {
        if (m_pointer && frame(panel).rect.contains(*m_pointer))
            return panel;
    }
    return std::nullopt;
}

QString Canvas::readout() const
{
    const auto panel = panelUnderPointer();
    return panel && m_message.isEmpty() ? describe(*panel, frame().valueX(m_pointer->x())) : QString();
}

void Canvas::mousePressEvent(QMouseEvent* event)
{
    if (event->button() == Qt::LeftButton || event->button() == Qt::MiddleButton)
        m_pressedAt = event->position();
    m_panning = false;
}

void Canvas::mouseMoveEvent(QMouseEvent* event)
{
    m_pointer = event->position();
    if (m_pressedAt && (m_panning || std::abs(m_pointer->x() - m_pressedAt->x()) > 4)) {
        const double shift = (m_pressedAt->x() - m_pointer->x()) / frame().rect.width();
        m_panning = true;
        m_pressedAt = m_pointer;
        setView(shift, 1 + shift);
    } else {
        redrawOverlay();
    }
}

void Canvas::mouseReleaseEvent(QMouseEvent* event)
{
    m_pointer = event->position();
    const auto panel = panelUnderPointer();
    if (std::exchange(m_pressedAt, std::nullopt) && !m_panning && panel && m_message.isEmpty())
        clicked(*panel, frame().valueX(m_pointer->x()));
}

void Canvas::mouseDoubleClickEvent(QMouseEvent*)
{
    resetView();
}

void Canvas::wheelEvent(QWheelEvent* event)
{
    const QRectF rect = frame().rect;
    zoomAt(std::pow(1.25, event->angleDelta().y() / 120.0),
           std::clamp((event->position().x() - rect.left()) / rect.width(), 0.0, 1.0));
}

void Canvas::keyPressEvent(QKeyEvent* event)
{
    switch (event->key()) {
    case Qt::Key_Plus:
    case Qt::Key_Equal: return zoomBy(1.5);
    case Qt::Key_Minus: return zoomBy(1 / 1.5);
    case Qt::Key_Left: return setView(-0.1, 0.9);
    case Qt::Key_Right: return setView(0.1, 1.1);
    case Qt::Key_Home: return resetView();
    default: QWidget::keyPressEvent(event);
    }
}

void Canvas::leaveEvent(QEvent*)
{
    m_pointer.reset();
    redrawOverlay();
}

} // namespace calibscope::ui
