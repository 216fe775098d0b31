#include "core/tensors/importance_reader.h"

#include <algorithm>
#include <limits>

namespace calibscope {

std::span<const float> ImportanceReader::read(const Box& box, uint64_t first, size_t count)
{
    thread_local std::vector<float> floats(slabCapacity);
    thread_local std::vector<double> doubles(slabCapacity);
    const std::span values(floats.data(), count);
    try {
        if (box != m_box) {
            m_box = {};
            m_boxBytes = bytesOf(box);
            m_box = box;
        }
        const std::byte* raw = &m_boxBytes[first * sizeOf(m_dataset.type)];
        if (m_dataset.type == ValueType::Float32)
            return {reinterpret_cast<const float*>(raw), count};
        convertValues(raw, m_dataset.type, values, {doubles.data(), fitsFloat(m_dataset.type) ? 0 : count});
    } catch (const Error&) {
        // The layer can be calibrated without it.
        std::ranges::fill(values, std::numeric_limits<float>::quiet_NaN());
    }
    return values;
}

std::span<const std::byte> ImportanceReader::bytesOf(const Box& box)
{
    const Box covering = m_dataset.tiling().tilesAround(box);
    const Tiling tiles(covering, m_dataset.tile);
    const auto tileAt = [&](uint64_t index) {
        const Box tile = tiles.tile(index);
        return m_dataset.access == Dataset::Access::Chunks ? tile
                                                           : *intersection(tile, Box::whole(m_dataset.shape));
    };
    if (tileAt(0) == box)
        return tileBytes(box);

    thread_local Buffer gathered;
    const size_t valueSize = sizeOf(m_dataset.type);
    const auto bytes = gathered.reset(volume(box.extent) * valueSize);
    for (uint64_t index = 0; index < tiles.count(); ++index) {
        const Box tile = tileAt(index);
        copyCommonPart(tileBytes(tile).data(), tile, bytes.data(), box, valueSize);
    }
    return bytes;
}

std::span<const std::byte> ImportanceReader::tileBytes(const Box& tile)
{
    if (tile == m_tile)
        return m_tileBytes;
    if (!m_reader) {
        requireUnchanged(m_files, m_dataset);
        m_reader = m_store.tilesOf(m_dataset);
    }
    m_tile = {};
    const std::span<std::byte> bytes = m_reader->read(tile);
    if (m_dataset.byteSwapped)
        swapByteOrder(bytes, sizeOf(m_dataset.type));
    m_tile = tile;
    return m_tileBytes = bytes;
}

} // namespace calibscope
