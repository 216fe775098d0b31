#pragma once

#include "core/summary/summary.h"

namespace calibscope {

/// Builds `DistinctValues`. On most data it gives up within the first slab, and costs nothing after that.
class DistinctCounter {
public:
    void add(std::span<const float> values);
    DistinctValues finish() const;

private:
    /// False if that is one distinct value too many.
    bool count(uint32_t bits, uint64_t times);

    std::vector<uint32_t> m_bits; ///< A hash table, in which 0 marks a free slot.
    std::vector<uint64_t> m_counts;
    size_t m_distinct = 0;
};

} // namespace calibscope
