#pragma once

#include "core/summary/dynamic_kernels.h"
#include "core/summary/importance.h"

namespace calibscope {

/// Whole rows as the kernels of run-time scales take them: filled up, and with zero for what is not finite.
class PaddedRows {
public:
    /// `importance` may be empty.
    void assign(std::span<const float> values, std::span<const float> importance, size_t rowLength);
    /// They still set their scales, as they do at run time, but add to no sum.
    void leaveOut(bool (*isMask)(float));

    uint64_t finiteCount() const { return m_finite; }
    ImportanceCounts importanceCounts() const { return {m_importance.empty() ? 0 : m_finite, m_invalid}; }

    /// The sums of `kernels::sumErrors`.
    Metrics measure(const DynamicQuantizer& quantizer);
    /// After `measure`: what became of the value at that place of `assign`'s.
    float roundedAt(size_t place) const
    {
        return m_rounded[place / m_rowLength * m_paddedLength + place % m_rowLength];
    }

private:
    size_t m_rowLength = 1;
    size_t m_paddedLength = 0;
    uint64_t m_finite = 0;
    uint64_t m_invalid = 0;
    std::vector<std::pair<size_t, float>> m_masks; ///< With their places.
    std::vector<float> m_values;
    std::vector<float> m_importance;
    std::vector<float> m_rounded;
    std::vector<float> m_clipped;
};

} // namespace calibscope
