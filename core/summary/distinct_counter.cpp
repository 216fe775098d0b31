#include "core/summary/distinct_counter.h"

#include <algorithm>
#include <cmath>

namespace calibscope {
namespace {

constexpr int slotBits = 12;
constexpr size_t slots = size_t{1} << slotBits;
static_assert(slots >= 4 * DistinctValues::most);

} // namespace

void DistinctCounter::add(std::span<const float> values)
{
    if (m_distinct > DistinctValues::most)
        return;
    m_bits.resize(slots);
    m_counts.resize(slots);
    for (size_t start = 0, end = 0; start < values.size(); start = end) {
        const auto bits = std::bit_cast<uint32_t>(values[start]);
        for (++end; end < values.size() && std::bit_cast<uint32_t>(values[end]) == bits;)
            ++end;
        if ((bits & bins::droppedMask) != 0 && std::isfinite(values[start]) && !count(bits, end - start))
            return;
    }
}

bool DistinctCounter::count(uint32_t bits, uint64_t times)
{
    constexpr uint32_t goldenRatio = 0x9E3779B1;
    size_t slot = bits * goldenRatio >> (32 - slotBits);
    while (m_bits[slot] != bits && m_bits[slot] != 0)
        slot = (slot + 1) % slots;
    m_distinct += m_bits[slot] == 0 ? 1 : 0;
    m_bits[slot] = bits;
    m_counts[slot] += times;
    return m_distinct <= DistinctValues::most;
}

DistinctValues DistinctCounter::finish() const
{
    if (m_distinct > DistinctValues::most)
        return {false};
    std::vector<std::pair<uint32_t, uint64_t>> entries;
    for (size_t slot = 0; slot < m_bits.size(); ++slot) {
        if (m_bits[slot] != 0)
            entries.emplace_back(m_bits[slot], m_counts[slot]);
    }
    std::ranges::sort(entries);
    DistinctValues distinct;
    for (const auto& [bits, count] : entries) {
        distinct.bits.push_back(bits);
        distinct.counts.push_back(count);
    }
    return distinct;
}

} // namespace calibscope
