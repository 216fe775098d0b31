// Draws a token map so that no extreme vanishes: a pixel shows the greatest of its cells.
#pragma once

#include "core/summary/token_map.h"
#include "ui/plots/canvas.h"

namespace calibscope::ui {

/// Tokens run along x and channels along y. `shades` has the magnitudes at the ends of a logarithmic colour scale.
void paintHeatMap(QPainter& painter, const Frame& frame, const TokenMap& map, Range shades);

/// In the panel's upper right corner. Returns where.
QRectF paintHeatKey(QPainter& painter, const QRectF& panel, Range shades);

/// The greatest cell that touches this part of the screen.
std::optional<TokenMap::Spot> greatestWithin(const Frame& frame, const TokenMap& map, const QRectF& area);

} // namespace calibscope::ui
