#include "core/summary/regions.h"

#include "core/base/error.h"
#include "core/base/numbers.h"

#include <fmt/core.h>

#include <algorithm>

namespace calibscope {
namespace {

constexpr uint64_t mostRegions = uint64_t{1} << 22;

} // namespace

Regions::Regions(const Granularity& granularity, const Shape& shape)
{
    const std::string shapeName = shapeText(shape);
    if (granularity.axis) {
        const auto axis = resolveAxis(*granularity.axis, shape);
        if (!axis)
            refuse(fmt::format("The shape {} has no axis {}", shapeName, *granularity.axis));
        m_cuts.push_back({*axis, 1, shape[*axis]});
    } else if (const auto& block = granularity.block; !block.empty()) {
        if (block.size() > shape.size())
            refuse(fmt::format("A block of {} has more axes than the shape {}", blockText(block), shapeName));
        const size_t leading = shape.size() - block.size();
        for (size_t axis = 0; axis < shape.size(); ++axis) {
            const uint64_t extent = axis < leading ? 1 : block[axis - leading];
            if (shape[axis] % extent != 0)
                refuse(fmt::format("A block of {} does not divide the shape {}", blockText(block), shapeName));
            m_cuts.push_back({axis, extent, shape[axis] / extent});
        }
    }
    for (const Cut& cut : m_cuts) {
        if (shape[cut.axis] == varyingExtent)
            refuse(fmt::format("The length of axis {} differs between batches", cut.axis));
        m_count = volume(Shape{m_count, cut.regions});
    }
    if (m_count > mostRegions)
        refuse(fmt::format("The shape {} would need over {} scales", shapeName, formatCount(mostRegions)));
}

void Regions::forEachRun(const Slab& slab, const std::function<void(size_t, std::span<const float>)>& visit) const
{
    if (m_cuts.empty())
        return visit(0, slab.values);
    const Box& box = slab.box;
    const Cut& innermost = m_cuts.back();
    for (size_t start = 0; start < slab.values.size();) {
        size_t region = 0;
        for (const Cut& cut : m_cuts)
            region = region * cut.regions + box.coordinate(cut.axis, start) / cut.extent;
        const uint64_t at = box.coordinate(innermost.axis, start);
        const uint64_t indices = std::min(innermost.extent - at % innermost.extent, box.end(innermost.axis) - at);
        const size_t length = indices * box.stride(innermost.axis);
        visit(region, slab.values.subspan(start, length));
        start += length;
    }
}

} // namespace calibscope
