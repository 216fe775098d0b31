#pragma once

#include "core/session/precision_comparison.h"
#include "ui/plots/canvas.h"

namespace calibscope::ui {

class Document;

QColor precisionColor(size_t precision);

/// Every layer under every precision: its predicted error and its SQNR. The layers that suffer most from static
/// int8 come first. A click makes one the current layer.
class PrecisionPlot : public Canvas {
public:
    explicit PrecisionPlot(Document& document);

    /// Without a comparison, the plot says `message`.
    void setComparison(std::shared_ptr<const PrecisionComparison> comparison, const QString& message = {});
    /// The others fade.
    void emphasize(std::optional<size_t> precision);

protected:
    void prepare() override;
    void paintData(int panel, QPainter& painter, const Frame& frame) override;
    void paintOverlay(int panel, QPainter& painter, const Frame& frame) override;
    QString describe(int panel, double x) const override;
    void clicked(int panel, double x) override;

private:
    const LayerPrecisions* layerAt(double x) const;

    Document& m_document;
    std::shared_ptr<const PrecisionComparison> m_comparison;
    std::vector<const LayerPrecisions*> m_ranked;
    std::optional<size_t> m_emphasized;
};

} // namespace calibscope::ui
