#include "core/summary/padded_rows.h"

#include <algorithm>
#include <bit>

namespace calibscope {
namespace {

// The loops work on bits, without branches, so that the compiler vectorises them.
constexpr uint32_t signBit = 0x80000000;
constexpr uint32_t infinityBits = 0x7F800000;

/// All ones for a finite value, and else zero.
uint32_t finiteMask(float value)
{
    return (std::bit_cast<uint32_t>(value) & ~signBit) < infinityBits ? ~0U : 0U;
}

uint32_t copyFinite(const float* values, size_t count, float* target)
{
    uint32_t finite = 0;
    for (size_t i = 0; i < count; ++i) {
        const uint32_t mask = finiteMask(values[i]);
        target[i] = std::bit_cast<float>(std::bit_cast<uint32_t>(values[i]) & mask);
        finite += mask & 1;
    }
    return finite;
}

/// Returns how many are negative or not finite.
uint32_t copyImportance(const float* importance, const float* values, size_t count, float* target)
{
    uint32_t invalid = 0;
    for (size_t i = 0; i < count; ++i) {
        const uint32_t bits = std::bit_cast<uint32_t>(importance[i]) & finiteMask(values[i]);
        target[i] = std::bit_cast<float>(bits);
        invalid += bits >= infinityBits && bits != signBit ? 1 : 0;
    }
    return invalid;
}

} // namespace

void PaddedRows::assign(std::span<const float> values, std::span<const float> importance, size_t rowLength)
{
    m_rowLength = rowLength;
    m_paddedLength = (rowLength + kernels::rowMultiple - 1) / kernels::rowMultiple * kernels::rowMultiple;
    const size_t rows = values.size() / rowLength;
    for (std::vector<float>* buffer : {&m_values, &m_rounded, &m_clipped})
        buffer->resize(rows * m_paddedLength);
    m_importance.resize(importance.empty() ? 0 : m_values.size());
    m_finite = m_invalid = 0;
    m_masks.clear();
    for (size_t row = 0; row < rows; ++row) {
        const size_t from = row * rowLength;
        const size_t to = row * m_paddedLength;
        m_finite += copyFinite(&values[from], rowLength, &m_values[to]);
        std::fill_n(m_values.data() + to + rowLength, m_paddedLength - rowLength, 0.0F);
        if (!importance.empty()) {
            m_invalid += copyImportance(&importance[from], &values[from], rowLength, &m_importance[to]);
            std::fill_n(m_importance.data() + to + rowLength, m_paddedLength - rowLength, 0.0F);
        }
    }
}

void PaddedRows::leaveOut(bool (*isMask)(float))
{
    for (size_t place = 0; place < m_values.size(); ++place) {
        if (isMask(m_values[place]))
            m_masks.emplace_back(place, m_values[place]);
    }
    m_finite -= m_masks.size();
}

Metrics PaddedRows::measure(const DynamicQuantizer& quantizer)
{
    for (const auto& [place, mask] : m_masks)
        m_values[place] = mask;
    kernels::roundRows(m_values, m_paddedLength, quantizer, m_rounded.data(), m_clipped.data());
    for (const auto& [place, mask] : m_masks)
        m_values[place] = m_rounded[place] = m_clipped[place] = 0;
    return kernels::sumErrors(m_values, m_rounded.data(), m_clipped.data(),
                              m_importance.empty() ? nullptr : m_importance.data());
}

} // namespace calibscope
