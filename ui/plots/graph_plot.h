#pragma once

#include "ui/plots/figure.h"
#include "ui/plots/graph_painter.h"

namespace calibscope::ui {

/// A scene of the graph, with zoom at the pointer and panning.
class GraphPlot : public Figure {
    Q_OBJECT

public:
    explicit GraphPlot(Document& document);

    /// Null while there is none.
    const GraphScene* scene() const { return m_scene.get(); }
    /// The zoom stays, and `centre` comes into the middle.
    void setScene(std::shared_ptr<const GraphScene> scene, TensorId centre);
    /// Takes the place of the scene.
    void setMessage(const QString& message);
    void setColoring(GraphColoring coloring);
    /// Pans only if it is out of sight.
    void reveal(TensorId tensor);

    QRectF pixelsOf(size_t box) const { return transform().mapRect(m_scene->layout.boxes[box]); }
    /// What its tooltip says.
    QString describe(size_t index) const;

    void resetView() override;
    void zoomBy(double factor) override;
    QByteArray image(const QString& format) override;

signals:
    void boxClicked(calibscope::ui::GraphScene::Box box);
    void layerOpened();

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    QRectF keyStrip() const;
    QRectF area() const;
    QTransform transform() const;
    std::optional<size_t> boxAt(QPointF pixel) const;
    void lookAt(QPointF centre);
    void zoomAt(double factor, QPointF pixel);
    void paint(QPaintDevice& device);

    Document& m_document;
    std::shared_ptr<const GraphScene> m_scene;
    QString m_message;
    GraphColoring m_coloring = GraphColoring::Sqnr;
    QPointF m_centre;
    double m_zoom = 1;
    std::optional<QPointF> m_pressedAt;
    bool m_panning = false;
};

} // namespace calibscope::ui
