#pragma once

#include "core/tensors/dump.h"

#include <atomic>

namespace calibscope {

/// A layer of a dump as slabs of floats.
class LayerReader : public LayerValues {
public:
    /// `axes` replace the layer's own, where the layer has such an axis.
    LayerReader(const Dump& dump, const Layer& layer, OpenStore& files, const Axes& axes = {});

    const LayerInfo& info() const override { return m_info; }
    uint64_t pieceCount() const override { return m_firstPiece.back(); }
    void read(uint64_t piece, const SlabSink& sink) const override;
    bool sawTrailingFill() const override;

private:
    void readTiles(size_t part, uint64_t piece, const SlabSink& sink) const;
    void emit(const Part& part, std::span<std::byte> bytes, const Box& box, const SlabSink& sink) const;

    const Dump& m_dump;
    const Layer& m_layer;
    OpenStore& m_files;
    LayerInfo m_info;
    std::vector<uint64_t> m_firstPiece;                    ///< Of each part, and then the total.
    mutable std::vector<std::atomic<uint64_t>> m_liveRows; ///< Of each part: the rows up to its last real value.
};

/// Shortens each of the layer's parts by its final rows of fill values. A read error becomes the layer's failure.
void dropTrailingFill(Layer& layer, const Dump& dump, OpenStore& files, const std::stop_token& stop);

} // namespace calibscope
