#pragma once

#include "core/tensors/layer_values.h"
#include "core/tensors/tensor_store.h"

namespace calibscope {

/// Reads an importance dataset in the boxes in which its layer's values are read, however it is tiled itself.
/// One thread uses it. Nothing is opened until a box is asked for.
class ImportanceReader {
public:
    ImportanceReader(const Dataset& dataset, OpenStore& store, std::span<const DumpFile> files)
        : m_dataset(dataset), m_store(store), m_files(files)
    {}

    /// A run of the box's values, at most `slabCapacity`. They are NaN if they cannot be read, and valid until the
    /// thread's next call.
    std::span<const float> read(const Box& box, uint64_t first, size_t count);

private:
    std::span<const std::byte> bytesOf(const Box& box);
    std::span<const std::byte> tileBytes(const Box& tile);

    const Dataset& m_dataset;
    OpenStore& m_store;
    std::span<const DumpFile> m_files;
    std::unique_ptr<TileReader> m_reader;
    /// The last tile and the last box that were read.
    Box m_tile;
    std::span<const std::byte> m_tileBytes;
    Box m_box;
    std::span<const std::byte> m_boxBytes;
};

} // namespace calibscope
