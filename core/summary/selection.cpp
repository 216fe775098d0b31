#include "core/summary/selection.h"

#include "core/summary/kernels.h"
#include "core/summary/masks.h"

#include <algorithm>

namespace calibscope {

void SelectionFilter::apply(const Slab& slab, const SlabSink& sink)
{
    const Box& box = slab.box;
    const size_t size = slab.values.size();
    m_leftOut.clear();
    const auto mark = [&](size_t axis, uint64_t index, uint8_t leftOut) {
        const size_t stride = box.stride(axis);
        for (size_t start = (index - box.start[axis]) * stride; start < size; start += stride * box.extent[axis])
            std::fill_n(&m_leftOut[start], stride, leftOut);
    };

    if (const auto axis = m_layer.axes[AxisRole::Channel]; axis && m_selection.channel) {
        if (*m_selection.channel < box.start[*axis] || *m_selection.channel >= box.end(*axis))
            return;
        m_leftOut.assign(size, 1);
        mark(*axis, *m_selection.channel, 0);
    }
    if (const auto axis = m_layer.axes[AxisRole::Sample]) {
        const auto& excluded = m_selection.excludedSamples;
        for (auto it = excluded.lower_bound(box.start[*axis]); it != excluded.end() && *it < box.end(*axis);
             ++it) {
            if (box.extent[*axis] == 1)
                return;
            m_leftOut.resize(size);
            mark(*axis, *it, 1);
        }
    }
    if (m_selection.ignoreMasks && !slab.integers &&
        kernels::findReaching(slab.values, 0, -1, -greatestMask) < size) {
        const auto isMask = m_selection.ignoreUncertainMasks ? mayBeMask : isCertainMask;
        m_leftOut.resize(size);
        for (size_t i = 0; i < size; ++i)
            m_leftOut[i] |= isMask(slab.values[i]) ? 1 : 0;
    }
    if (m_leftOut.empty())
        return sink(slab);

    m_values.resize(size);
    for (size_t i = 0; i < size; ++i)
        m_values[i] = m_leftOut[i] ? std::numeric_limits<float>::quiet_NaN() : slab.values[i];
    Slab blanked = slab;
    blanked.values = m_values;
    blanked.blanked = static_cast<size_t>(std::ranges::count(m_leftOut, 1));
    sink(blanked);
}

} // namespace calibscope
