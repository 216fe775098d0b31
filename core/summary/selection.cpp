#include "core/summary/selection.h"

#include "core/summary/kernels.h"
#include "core/summary/summary.h"

#include <algorithm>

namespace calibscope {

void SelectionFilter::apply(const Block& block, const BlockSink& sink)
{
    const Box& box = block.box;
    const size_t size = block.values.size();
    m_leftOut.clear();
    const auto mark = [&](size_t axis, uint64_t index, uint8_t leftOut) {
        const size_t stride = box.stride(axis);
        for (size_t start = (index - box.start[axis]) * stride; start < size; start += stride * box.extent[axis])
            std::fill_n(&m_leftOut[start], stride, leftOut);
    };

    if (const auto axis = m_layer.channelAxis; axis && m_selection.channel) {
        if (*m_selection.channel < box.start[*axis] || *m_selection.channel >= box.end(*axis))
            return;
        m_leftOut.assign(size, 1);
        mark(*axis, *m_selection.channel, 0);
    }
    if (const auto axis = m_layer.sampleAxis) {
        const auto& excluded = m_selection.excludedSamples;
        for (auto it = excluded.lower_bound(box.start[*axis]); it != excluded.end() && *it < box.end(*axis);
             ++it) {
            if (box.extent[*axis] == 1)
                return;
            m_leftOut.resize(size);
            mark(*axis, *it, 1);
        }
    }
    if (m_selection.ignoreMasks && !block.integers && kernels::findReaching(block.values, 0, -1, 65504) < size) {
        m_leftOut.resize(size);
        for (size_t i = 0; i < size; ++i)
            m_leftOut[i] |= isMask(block.values[i]) ? 1 : 0;
    }
    if (m_leftOut.empty())
        return sink(block);

    m_values.resize(size);
    for (size_t i = 0; i < size; ++i)
        m_values[i] = m_leftOut[i] ? std::numeric_limits<float>::quiet_NaN() : block.values[i];
    Block blanked = block;
    blanked.values = m_values;
    blanked.blanked = static_cast<size_t>(std::ranges::count(m_leftOut, 1));
    sink(blanked);
}

} // namespace calibscope
