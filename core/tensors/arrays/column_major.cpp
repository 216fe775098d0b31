#include "core/tensors/arrays/column_major.h"

#include <algorithm>
#include <cstring>

namespace calibscope::arrays {
namespace {

constexpr uint64_t tileValues = uint64_t{1} << 20;
/// Short rows are slow to scan, and short runs slow to read. This leaves runs of 256 values.
constexpr uint64_t mostColumns = 4096;

/// Where each row starts in the row-major tensor, in the order in which a column has them.
void findRowStarts(const Shape& shape, std::vector<uint32_t>& starts)
{
    const Box box = Box::whole(shape);
    starts.assign(1, 0);
    for (size_t axis = 0; axis + 1 < shape.size(); ++axis) {
        const size_t known = starts.size();
        const auto stride = static_cast<uint32_t>(box.stride(axis));
        starts.resize(known * shape[axis]);
        for (size_t row = known; row < starts.size(); ++row)
            starts[row] = starts[row - known] + stride;
    }
}

/// In square blocks, so that each cache line is used whole on both sides.
template <size_t Size>
void transpose(const std::byte* source, std::span<const uint32_t> rowStarts, size_t columns, std::byte* target)
{
    constexpr size_t block = 64 / Size;
    const size_t rows = rowStarts.size();
    for (size_t top = 0; top < rows; top += block) {
        const size_t height = std::min(block, rows - top);
        for (size_t left = 0; left < columns; left += block) {
            const size_t width = std::min(block, columns - left);
            for (size_t row = top; row < top + height; ++row) {
                const std::byte* from = source + (left * rows + row) * Size;
                std::byte* to = target + (rowStarts[row] + left) * Size;
                for (size_t column = 0; column < width; ++column)
                    std::memcpy(to + column * Size, from + column * rows * Size, Size);
            }
        }
    }
}

} // namespace

Shape columnMajorTile(const Shape& shape, bool maySeek)
{
    const Shape column(shape.begin(), shape.end() - 1);
    const uint64_t wanted = maySeek ? std::min(shape.back(), mostColumns) : 1;
    Shape tile = reversed(unbrokenTile(reversed(column), tileValues / wanted));
    tile.push_back(tile == column ? std::min(shape.back(), tileValues / volume(column)) : wanted);
    return tile;
}

void toRowMajor(const std::byte* source, const Shape& shape, size_t valueSize, std::byte* target)
{
    thread_local std::vector<uint32_t> rowStarts;
    findRowStarts(shape, rowStarts);
    const auto turn = valueSize == 1   ? transpose<1>
                      : valueSize == 2 ? transpose<2>
                      : valueSize == 4 ? transpose<4>
                                       : transpose<8>;
    turn(source, rowStarts, shape.back(), target);
}

} // namespace calibscope::arrays
