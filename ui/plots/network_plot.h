#pragma once

#include "core/tensors/layer_info.h"
#include "ui/plots/canvas.h"

namespace calibscope::ui {

class Document;

/// All layers side by side: a heat map of their magnitudes under the chosen thresholds, and each method's SQNR.
class NetworkPlot : public Canvas {
    Q_OBJECT

public:
    explicit NetworkPlot(Document& document);

signals:
    void layerClicked(calibscope::LayerId layer);

protected:
    void prepare() override;
    void paintData(int panel, QPainter& painter, const Frame& frame) override;
    void paintOverlay(int panel, QPainter& painter, const Frame& frame) override;
    QString describe(int panel, double x) const override;
    void clicked(double x) override;

private:
    std::optional<LayerId> layerAt(double x) const;
    /// Where layers share a pixel, the one with the lowest SQNR stands for them.
    std::vector<LayerId> visibleLayers() const;

    Document& m_document;
};

} // namespace calibscope::ui
