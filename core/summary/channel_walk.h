// Visiting a slab's values with their channels, and with the half of the samples that they belong to.
#pragma once

#include "core/tensors/layer_values.h"

#include <algorithm>

namespace calibscope {

/// Calls `visit(channel, place)` for the places from `begin` to `end` of a box, in order.
template <typename Visit>
void forEachPlace(const Box& box, size_t axis, size_t begin, size_t end, Visit visit)
{
    const size_t stride = box.stride(axis);
    const size_t extent = box.extent[axis];
    for (size_t place = begin; place < end;) {
        const size_t channel = box.start[axis] + place / stride % extent;
        const size_t run = std::min(end - place, stride == 1 ? extent - place % extent : stride - place % stride);
        // Two loops, so that each is simple enough to be vectorised.
        if (stride == 1) {
            for (size_t i = 0; i < run; ++i)
                visit(channel + i, place + i);
        } else {
            for (size_t i = 0; i < run; ++i)
                visit(channel, place + i);
        }
        place += run;
    }
}

/// A layer cut in two along one axis.
struct Halving {
    size_t axis = 0;
    uint64_t secondStart = 0;

    /// Calls `visit(half, begin, end)` for stretches of the box's places that lie in one half.
    template <typename Visit>
    void forEachStretch(const Box& box, Visit visit) const
    {
        const size_t size = volume(box.extent);
        if (box.end(axis) <= secondStart || box.start[axis] >= secondStart)
            return visit(box.start[axis] >= secondStart ? size_t{1} : size_t{0}, size_t{0}, size);
        const size_t period = box.stride(axis) * box.extent[axis];
        const size_t first = box.stride(axis) * (secondStart - box.start[axis]);
        for (size_t begin = 0; begin < size; begin += period) {
            visit(size_t{0}, begin, begin + first);
            visit(size_t{1}, begin + first, begin + period);
        }
    }
};

} // namespace calibscope
