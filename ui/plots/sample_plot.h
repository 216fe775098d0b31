#pragma once

#include "ui/plots/layer_canvas.h"

namespace calibscope::ui {

/// Each sample's peak, over how the layer's peak settles as samples are added. A click picks a sample.
class SamplePlot : public LayerCanvas {
public:
    explicit SamplePlot(Document& document);

protected:
    QString prepareLayer(const LayerDetail& detail) override;
    void paintData(int panel, QPainter& painter, const Frame& frame) override;
    void paintOverlay(int panel, QPainter& painter, const Frame& frame) override;
    QString describe(int panel, double x) const override;
    void clicked(double x) override;

private:
    double m_median = 0;
};

} // namespace calibscope::ui
