#pragma once

#include "ui/plots/layer_canvas.h"

namespace calibscope::ui {

/// A heat map of the greatest magnitude by position and channel, over each position's peak. Where sequences differ
/// in length, a third panel says how many reach each position.
class TokenPlot : public LayerCanvas {
    Q_OBJECT

public:
    explicit TokenPlot(Document& document);

    /// The labels of the outlying cells, the greatest first.
    QStringList labels() const;

signals:
    void channelClicked(uint64_t channel);

protected:
    QString prepareLayer(const LayerDetail& detail) override;
    void paintData(int panel, QPainter& painter, const Frame& frame) override;
    void paintOverlay(int panel, QPainter& painter, const Frame& frame) override;
    QString describe(int panel, double x) const override;
    void clicked(int panel, double x) override;

private:
    /// Null while it is read.
    const TokenMap* map() const;
    void prepareMap(const TokenMap& map);
    void paintSpots(QPainter& painter, const Frame& frame) const;
    /// The greatest cell within two pixels of the pointer: the one that the eye picks.
    std::optional<TokenMap::Spot> spotUnderPointer() const;

    Range m_shades; ///< The magnitudes at the ends of the colour scale.
    std::vector<TokenMap::Spot> m_spots;
    double m_median = 0;
};

} // namespace calibscope::ui
