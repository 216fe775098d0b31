// Which part of the network to look at first, and why.
#pragma once

#include "core/graph/layer_names.h"
#include "core/session/overview.h"

namespace calibscope {

/// Of the layers that have a scale of their own. A layer in no block stands for itself.
struct BlockFigures {
    std::string_view name;
    bool isLayer = false;
    const LayerResult* worst = nullptr;
    const Metrics* lowestSqnr = nullptr;
    std::optional<Prediction> predicted;
};

/// The first `most`, by predicted error if there is one, and then by SQNR. They point into the arguments.
std::vector<BlockFigures> worstBlocksOf(const ShortNames& names, std::span<const SharedResult> results,
                                        size_t most);

/// The finding that best explains a block: one in its worst layer, and a cause rather than mere sensitivity. Null
/// if there is none beyond hints.
const Finding* causeOf(const BlockFigures& block, const ShortNames& names, const Overview& overview);

/// "Worst block: layer.1, with 6.41% output error", or "Lowest SQNR: layer.4, with 9.5 dB".
std::string worstBlockText(const BlockFigures& block);

} // namespace calibscope
