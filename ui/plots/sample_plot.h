#pragma once

#include "ui/plots/layer_canvas.h"
#include "ui/plots/share_panel.h"

namespace calibscope::ui {

/// Each sample's peak and share of the error, over how the layer's peak settles as samples are added. A click
/// picks a sample.
class SamplePlot : public LayerCanvas {
public:
    explicit SamplePlot(Document& document);

protected:
    QString prepareLayer(const LayerDetail& detail) override;
    void paintData(int panel, QPainter& painter, const Frame& frame) override;
    void paintOverlay(int panel, QPainter& painter, const Frame& frame) override;
    QString describe(int panel, double x) const override;
    void clicked(int panel, double x) override;

private:
    std::optional<uint64_t> sampleAt(int panel, double x) const;

    double m_median = 0;
    SharePanel m_shares;
};

} // namespace calibscope::ui
