// What one pass over a layer keeps: small, independent of the order of the values, and mergeable.
#pragma once

#include "core/quant/quantizer.h"
#include "core/summary/importance.h"
#include "core/tensors/axis_role.h"

#include <bit>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace calibscope {

/// A magnitude's bin is its float32 exponent and top 10 mantissa bits. So bins need no range in advance, are
/// about 0.1% wide at any magnitude, and hold one value each of any 16-bit type.
namespace bins {

constexpr int droppedBits = 13;
constexpr uint32_t droppedMask = (1U << droppedBits) - 1;
constexpr uint32_t perOctave = 1U << (23 - droppedBits);
constexpr uint32_t perSign = 1U << (31 - droppedBits);

inline uint32_t keyOf(float value)
{
    return std::bit_cast<uint32_t>(value) >> droppedBits & (perSign - 1);
}

inline float lowerEdge(uint32_t key)
{
    return std::bit_cast<float>(key << droppedBits);
}

} // namespace bins

struct Extreme {
    float value = 0;
    ByRole<uint64_t> at; ///< Its sample, channel and token; 0 where the layer has no such axis.

    bool operator==(const Extreme&) const = default;
};

/// Larger magnitudes first. Equal ones go by position, so that the order of reading does not matter.
bool isMoreExtreme(const Extreme& a, const Extreme& b);

/// The non-zero values of one sign.
struct SignedPart {
    static constexpr size_t extremesKept = 64;

    std::vector<uint32_t> keys; ///< Of the bins that are not empty, ascending.
    std::vector<uint64_t> counts;
    std::vector<Extreme> extremes; ///< Most extreme first. They are in the bins as well.

    void addBinsOf(const SignedPart& other);
    bool operator==(const SignedPart&) const = default;
};

/// The values that are not the lower edge of their bin, for as long as few of them are distinct. Images and
/// dequantized tensors are like that, and their error depends on just where each value lies.
struct DistinctValues {
    static constexpr size_t most = 1024;

    bool complete = true;       ///< If not, there were too many, and none is listed.
    std::vector<uint32_t> bits; ///< Ascending.
    std::vector<uint64_t> counts;

    void merge(const DistinctValues& other);
    bool operator==(const DistinctValues&) const = default;
};

/// The least and greatest finite value at each index of an axis. A long axis is pooled in equal runs.
struct AxisExtents {
    static constexpr uint64_t mostRecords = 32768;

    AxisExtents() = default;
    explicit AxisExtents(uint64_t axisLength);

    uint64_t length = 0;
    int runShift = 0;       ///< Record i covers the indices from `i << runShift`.
    std::vector<float> min; ///< Infinity where no value was seen.
    std::vector<float> max;

    size_t size() const { return min.size(); }
    bool hasValues(size_t record) const { return min[record] <= max[record]; }
    Range range(size_t record) const { return {min[record], max[record]}; }
    void add(uint64_t index, float low, float high);
    bool operator==(const AxisExtents&) const = default;
};

/// The part of a Summary that is small enough to keep for every layer.
struct Statistics {
    uint64_t count = 0; ///< Finite values, zeros included.
    uint64_t zeros = 0;
    uint64_t nan = 0;
    uint64_t inf = 0;
    uint64_t masked = 0; ///< See masks.h. They are part of `count`.

    double min = std::numeric_limits<double>::infinity(); ///< Exact, for float64 data too.
    double max = -std::numeric_limits<double>::infinity();
    double minUnmasked = std::numeric_limits<double>::infinity();
    float leastMagnitude = std::numeric_limits<float>::infinity(); ///< Of the values that are not zero.

    /// Their last bits depend on the order of addition, so no scale may depend on them.
    long double sum = 0;
    long double sumOfSquares = 0;
    ImportanceCounts importance;

    /// The float32 extremes, from which scales are made. Zero to zero if there is no finite value.
    Range range() const;
    double mean() const;
    double standardDeviation() const;
};

struct Summary : Statistics {
    SignedPart negative;
    SignedPart positive;
    uint64_t droppedSum =
        0; ///< Of the mantissa bits that the bins ignore. It places a much repeated value within its bin.
    DistinctValues distinct;

    ByRole<AxisExtents> extents;
    std::vector<ImportanceBin> importanceBins; ///< By ascending key. Each has weight.

    size_t memoryUse() const;

    /// Adds more values. If the two differ in their number of samples or channels, those records are dropped.
    void merge(const Summary& other);
    void mergeAllButBins(const Summary& other);
};

} // namespace calibscope
