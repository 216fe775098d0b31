// The importance of a layer's values, summed for each bin. The sums are in fixed point, so that no bit of them
// depends on the order of the values.
#pragma once

#include <cstdint>
#include <vector>

namespace calibscope {

using Wide = __uint128_t;

/// It stops at the largest number, which keeps addition independent of order.
inline Wide saturatingSum(Wide a, Wide b)
{
    return a + b < a ? ~Wide{0} : a + b;
}

struct ImportanceBin {
    /// A term is an importance times the square of its bin's power of two, which is free of the tensor's scale and
    /// bounds what the value can add to the squared error. Smaller terms than 2^leastExponent are dropped, and
    /// those of 2^(leastExponent + octaves) or more are capped.
    static constexpr int leastExponent = -56;
    static constexpr int octaves = 96;
    static constexpr int termBits = 8;  ///< As many as bfloat16 has.
    static constexpr int placeBits = 8; ///< Of a value's place within its bin.
    /// Zeros have the key of infinity, which is free, and 1 for their power of two.
    static constexpr uint32_t zerosKey = 0x3FC00;

    uint32_t key = 0; ///< As in `bins`, plus `bins::perSign` for negative values.
    Wide weight = 0;  ///< The sum of the terms.
    Wide moment = 0;  ///< The sum of each term times its value's place.

    void add(const ImportanceBin& other);
    /// The sum of the values' importance.
    double total() const;
    /// Where in the bin that importance lies on average, from 0 to 1.
    double centre() const;

    bool operator==(const ImportanceBin&) const = default;
};

struct ImportanceCounts {
    uint64_t covered = 0; ///< The finite values that came with an importance.
    uint64_t invalid = 0; ///< Of those, where it is negative, not finite or unreadable.
    uint64_t capped = 0;

    bool isUsable() const { return covered > 0 && invalid == 0; }
    bool operator==(const ImportanceCounts&) const = default;
};

/// Both are sorted by key, and hold no bin without weight.
void addBins(std::vector<ImportanceBin>& into, const std::vector<ImportanceBin>& more);

} // namespace calibscope
