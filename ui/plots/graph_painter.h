#pragma once

#include "ui/common/theme.h"
#include "ui/document/document.h"
#include "ui/plots/graph_scene.h"

namespace calibscope::ui {

enum class GraphColoring { PredictedError, Sqnr, Accumulated };

/// Paints a scene with the document's results as they are this instant.
class GraphPainter {
public:
    GraphPainter(Document& document, const GraphScene& scene, GraphColoring coloring);

    /// In the scene's coordinates.
    void paintScene(QPainter& painter) const;
    void paintKey(QPainter& painter, const QRectF& strip) const;

    /// "uint8 · 0.41%", or "float".
    QString labelOf(LayerId layer, TensorId tensor) const;
    /// The letter of a scale that several layers have. Empty for any other.
    QString badgeOf(LayerId layer) const;

private:
    struct Figure {
        QString text;
        std::optional<double> badness; ///< From 0 to 1.
    };

    Figure figureOf(std::optional<LayerId> layer, TensorId tensor) const;
    bool isQuantized(std::optional<LayerId> layer) const;
    QColor colorOf(std::optional<double> badness) const;
    void paintArrow(QPainter& painter, const GraphScene::Arrow& arrow, const QPainterPath& path) const;
    void paintOperator(QPainter& painter, const GraphScene::Box& box, const QRectF& rect) const;
    void paintLabel(QPainter& painter, const GraphScene::Box& box, const QRectF& rect) const;

    Document& m_document;
    const GraphScene& m_scene;
    GraphColoring m_coloring;
    Theme m_theme = Theme::current();
    std::map<UnitId, QString> m_badges;
    std::unordered_map<TensorId, double> m_accumulated;
};

} // namespace calibscope::ui
