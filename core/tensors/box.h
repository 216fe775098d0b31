// Rectangular parts of row-major tensors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace calibscope {

using Shape = std::vector<uint64_t>;

/// The product of the extents. It saturates, because a file can declare any shape.
uint64_t volume(std::span<const uint64_t> shape);

struct Box {
    Shape start;
    Shape extent;

    static Box whole(const Shape& shape) { return {Shape(shape.size()), shape}; }
    uint64_t end(size_t axis) const { return start[axis] + extent[axis]; }
    /// How many values lie between neighbours along `axis`.
    uint64_t stride(size_t axis) const { return volume(std::span(extent).subspan(axis + 1)); }
    /// The position along `axis` of the box's n-th value.
    uint64_t coordinate(size_t axis, uint64_t n) const { return start[axis] + n / stride(axis) % extent[axis]; }
    /// Where a point of the box comes in its row-major order.
    uint64_t offsetOf(const Shape& point) const;

    bool operator==(const Box&) const = default;
};

/// With its axes in the opposite order, which makes a column-major tensor row-major.
Shape reversed(const Shape& shape);
Box reversed(const Box& box);

std::optional<Box> intersection(const Box& a, const Box& b);

/// The largest tile of at most `limit` values that is one unbroken run of a tensor.
Shape unbrokenTile(const Shape& shape, uint64_t limit);

/// A box cut into equal tiles in row-major order. The tiles at the far edges may overhang.
class Tiling {
public:
    Tiling(Box area, Shape tile);

    uint64_t count() const { return volume(m_counts); }
    Box tile(uint64_t index) const;
    /// Of the tile that holds the point.
    uint64_t indexOf(const Shape& point) const;
    Box trimmedTile(uint64_t index) const { return *intersection(tile(index), m_area); }
    /// The whole tiles that a part of the area touches.
    Box tilesAround(Box part) const;

private:
    Box m_area;
    Shape m_tile;
    Shape m_counts;
};

/// `source` holds the values of `from`, and `target` those of `to`. The two overlap.
void copyCommonPart(const std::byte* source, const Box& from, std::byte* target, const Box& to, size_t valueSize);

} // namespace calibscope
