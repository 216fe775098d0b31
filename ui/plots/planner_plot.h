#pragma once

#include "core/plan/planner.h"
#include "ui/plots/canvas.h"

namespace calibscope::ui {

class Document;

/// The model's predicted error against the share of the work that leaves 8 bits. Dragging picks a point.
class PlannerPlot : public Canvas {
    Q_OBJECT

public:
    explicit PlannerPlot(Document& document);

    void mark(const FallbackPoint& applied, const FallbackPoint& picked);

signals:
    /// An index into the planner's curve.
    void picked(size_t point);

protected:
    void prepare() override;
    void paintData(int panel, QPainter& painter, const Frame& frame) override;
    void paintOverlay(int panel, QPainter& painter, const Frame& frame) override;
    QString describe(int panel, double x) const override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    /// Empty without a planner.
    std::span<const FallbackPoint> curve() const;
    void pickNear(QPointF pixel);

    Document& m_document;
    FallbackPoint m_applied;
    FallbackPoint m_picked;
};

} // namespace calibscope::ui
