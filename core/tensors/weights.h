#pragma once

#include "core/tensors/dump.h"

namespace calibscope {

/// What a dump says of the weights that read a layer. Each row has a number for each of the layer's channels.
struct WeightProfile {
    size_t channels = 0;
    std::vector<float> rows;
    uint64_t count = 0; ///< Of all the weights that are not zero.

    std::span<const float> peaks() const { return row(0); }
    std::span<const float> sumsOfSquares() const { return row(1); }
    size_t sampledColumns() const { return rows.size() / channels - 2; }
    /// The magnitudes of one output's weights.
    std::span<const float> column(size_t index) const { return row(2 + index); }

private:
    std::span<const float> row(size_t index) const { return std::span(rows).subspan(index * channels, channels); }
};

/// The layer has weights. Throws Error if they cannot be read, or are negative or not finite.
WeightProfile readWeights(const Dump& dump, LayerId layer, OpenStore& files);

} // namespace calibscope
