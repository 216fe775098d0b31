#pragma once

#include "ui/plots/canvas.h"

namespace calibscope::ui {

class Document;

/// All layers side by side: a heat map of their magnitudes under the chosen thresholds, and each method's SQNR.
class NetworkPlot : public Canvas {
    Q_OBJECT

public:
    explicit NetworkPlot(Document& document);

signals:
    void layerClicked(size_t layer);

protected:
    void prepare() override;
    void paintData(int panel, QPainter& painter, const Frame& frame) override;
    void paintOverlay(int panel, QPainter& painter, const Frame& frame) override;
    QString describe(int panel, double x) const override;
    void clicked(double x) override;

private:
    /// Counted from 1 on the axis, as in the layer table.
    std::optional<size_t> layerAt(double x) const;
    /// Where layers share a pixel, the one with the lowest SQNR stands for them.
    std::vector<size_t> visibleLayers() const;

    Document& m_document;
};

} // namespace calibscope::ui
