#include "core/tensors/box.h"

#include <algorithm>
#include <cstring>
#include <limits>

namespace calibscope {

uint64_t volume(std::span<const uint64_t> shape)
{
    uint64_t product = 1;
    for (const uint64_t extent : shape) {
        if (__builtin_mul_overflow(product, extent, &product))
            product = std::numeric_limits<uint64_t>::max();
    }
    return product;
}

uint64_t Box::offsetOf(const Shape& point) const
{
    uint64_t offset = 0;
    for (size_t axis = 0; axis < extent.size(); ++axis)
        offset = offset * extent[axis] + point[axis] - start[axis];
    return offset;
}

Shape reversed(const Shape& shape)
{
    return {shape.rbegin(), shape.rend()};
}

Box reversed(const Box& box)
{
    return {reversed(box.start), reversed(box.extent)};
}

std::optional<Box> intersection(const Box& a, const Box& b)
{
    Box common = a;
    for (size_t axis = 0; axis < a.start.size(); ++axis) {
        const uint64_t end = std::min(a.end(axis), b.end(axis));
        common.start[axis] = std::max(a.start[axis], b.start[axis]);
        if (end <= common.start[axis])
            return std::nullopt;
        common.extent[axis] = end - common.start[axis];
    }
    return common;
}

Shape unbrokenTile(const Shape& shape, uint64_t limit)
{
    Shape tile(shape.size(), 1);
    for (size_t axis = shape.size(); axis-- > 0;) {
        if (shape[axis] > limit) {
            // Even cuts, so that the last tile is no sliver.
            const uint64_t cuts = (shape[axis] - 1) / limit + 1;
            tile[axis] = (shape[axis] - 1) / cuts + 1;
            break;
        }
        tile[axis] = std::max<uint64_t>(shape[axis], 1);
        limit /= tile[axis];
    }
    return tile;
}

Tiling::Tiling(Box area, Shape tile) : m_area(std::move(area)), m_tile(std::move(tile)), m_counts(m_tile.size())
{
    for (size_t axis = 0; axis < m_tile.size(); ++axis)
        m_counts[axis] = m_area.extent[axis] == 0 ? 0 : (m_area.extent[axis] - 1) / m_tile[axis] + 1;
}

Box Tiling::tile(uint64_t index) const
{
    Box box{m_area.start, m_tile};
    for (size_t axis = m_tile.size(); axis-- > 0;) {
        box.start[axis] += index % m_counts[axis] * m_tile[axis];
        index /= m_counts[axis];
    }
    return box;
}

uint64_t Tiling::indexOf(const Shape& point) const
{
    uint64_t index = 0;
    for (size_t axis = 0; axis < m_tile.size(); ++axis)
        index = index * m_counts[axis] + (point[axis] - m_area.start[axis]) / m_tile[axis];
    return index;
}

Box Tiling::tilesAround(Box part) const
{
    for (size_t axis = 0; axis < m_tile.size(); ++axis) {
        const uint64_t before = (part.start[axis] - m_area.start[axis]) % m_tile[axis];
        part.start[axis] -= before;
        part.extent[axis] = ((before + part.extent[axis] - 1) / m_tile[axis] + 1) * m_tile[axis];
    }
    return part;
}

void copyCommonPart(const std::byte* source, const Box& from, std::byte* target, const Box& to, size_t valueSize)
{
    const Box part = intersection(from, to).value();
    // Trailing axes that the part spans in full make one longer run.
    size_t runAxis = part.extent.size() - 1;
    while (runAxis > 0 && part.extent[runAxis] == from.extent[runAxis] &&
           part.extent[runAxis] == to.extent[runAxis])
        --runAxis;
    const size_t runBytes = part.extent[runAxis] * part.stride(runAxis) * valueSize;
    Shape point = part.start;
    for (uint64_t runs = volume(std::span(part.extent).first(runAxis)); runs > 0; --runs) {
        std::memcpy(target + to.offsetOf(point) * valueSize, source + from.offsetOf(point) * valueSize, runBytes);
        for (size_t axis = runAxis; axis-- > 0 && ++point[axis] == part.end(axis);)
            point[axis] = part.start[axis];
    }
}

} // namespace calibscope
