#include "core/tensors/weights.h"

#include "core/tensors/layer_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace calibscope {

WeightProfile readWeights(const Dump& dump, LayerId layer, OpenStore& files)
{
    const Layer& stored = dump.sideTensors.at({layer, SideKind::Weights});
    const Shape& shape = stored.info.shape;
    WeightProfile weights{shape[1], std::vector<float>(volume(shape)), dump.infoOf(layer).kernel.weightCount};
    const LayerReader reader(dump, stored, files);
    for (uint64_t piece = 0; piece < reader.pieceCount(); ++piece) {
        reader.read(piece, [&](const Slab& slab) {
            const Box& box = slab.box;
            for (uint64_t row = 0; row < box.extent[0]; ++row)
                std::ranges::copy(slab.values.subspan(row * box.extent[1], box.extent[1]),
                                  &weights.rows[(box.start[0] + row) * shape[1] + box.start[1]]);
        });
    }
    if (!std::ranges::all_of(weights.rows, [](float value) { return value >= 0 && std::isfinite(value); }))
        throw Error(Cause::BadFile,
                    fmt::format("{} has a number that is negative or not finite.", stored.info.name));
    return weights;
}

} // namespace calibscope
