#pragma once

#include "core/tensors/layer_info.h"
#include "ui/plots/canvas.h"

namespace calibscope::ui {

class Document;

/// All layers side by side: a heat map of their magnitudes under the chosen thresholds, their predicted errors,
/// and each method's SQNR.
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
    void clicked(int panel, double x) override;

private:
    std::optional<LayerId> layerAt(double x) const;
    /// Where layers share a pixel, the one with the greatest error, or else the lowest SQNR, stands for them.
    std::vector<LayerId> visibleLayers() const;
    double errorPercentOf(LayerId layer) const;
    void paintMagnitudes(QPainter& painter, const Frame& frame) const;
    void paintErrors(QPainter& painter, const Frame& frame) const;

    Document& m_document;
};

} // namespace calibscope::ui
