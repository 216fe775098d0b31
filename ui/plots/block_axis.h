// An axis along which layers stand in a row, labelled with their blocks.
#pragma once

#include "core/graph/layer_names.h"
#include "ui/plots/canvas.h"

namespace calibscope::ui {

class BlockAxis {
public:
    /// The layers stand at 1, 2, 3… The blocks are the outermost that tell them apart, and a layer outside any is
    /// a block of its own.
    BlockAxis(const ShortNames& names, std::span<const LayerId> layers);

    /// As many labels as fit into the view. If "layer.12" is too wide, it becomes "12" and the title says so.
    Ticks ticksFor(const Axis& view, double pixels, const QFontMetrics& metrics) const;
    /// Shades every other block.
    void paintBands(QPainter& painter, const Frame& frame) const;

private:
    struct Block {
        Range span;
        QString name;
        qsizetype stemLength = 0; ///< Up to its index, if it has one.
    };

    std::vector<Block> m_blocks;
};

} // namespace calibscope::ui
