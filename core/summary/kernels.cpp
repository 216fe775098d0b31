#include "core/summary/kernels.h"

#include "core/summary/summary.h"

#include <algorithm>
#include <array>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/summary/kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace calibscope::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> df;
constexpr hn::RebindToSigned<decltype(df)> di;
constexpr hn::RebindToUnsigned<decltype(df)> du;
constexpr hn::ScalableTag<double> dd;
using Floats = hn::Vec<decltype(df)>;

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr int32_t infinityBits = 0x7F800000;
constexpr size_t mostLanes = hn::MaxLanes(df);
/// The keys of this many values wait in the first-level cache between the vector loop and the scalar one.
constexpr size_t batchSize = 1024;

/// `values` is a whole number of vectors, at most `batchSize`.
void countBatch(std::span<const float> values, uint32_t* HWY_RESTRICT table, Tally& tally)
{
    const auto zero = hn::Zero(di);
    auto finiteLanes = zero;
    auto anyBits = zero;
    auto droppedSum = zero;
    auto least = hn::Set(du, 0xFFFFFFFFU);
    HWY_ALIGN std::array<uint32_t, batchSize + mostLanes> keys;
    size_t keyCount = 0;
    for (size_t i = 0; i < values.size(); i += hn::Lanes(df)) {
        const auto bits = hn::BitCast(di, hn::LoadU(df, values.data() + i));
        const auto anyMagnitude = hn::And(bits, hn::Set(di, 0x7FFFFFFF));
        const auto isFinite = hn::Lt(anyMagnitude, hn::Set(di, infinityBits));
        const auto magnitude = hn::IfThenElseZero(isFinite, anyMagnitude);
        finiteLanes = hn::Sub(finiteLanes, hn::VecFromMask(di, isFinite));
        anyBits = hn::Or(anyBits, magnitude);
        droppedSum = hn::Add(droppedSum, hn::And(magnitude, hn::Set(di, bins::droppedMask)));
        // Less one, a zero wraps round to the largest number and drops out of the minimum.
        least = hn::Min(least, hn::BitCast(du, hn::Sub(magnitude, hn::Set(di, 1))));
        // Zeros are half of a ReLU's output, and increments of one counter would wait for each other.
        keyCount += hn::CompressStore(hn::ShiftRight<bins::droppedBits>(hn::BitCast(du, bits)),
                                      hn::RebindMask(du, hn::Gt(magnitude, zero)), du, keys.data() + keyCount);
    }
#pragma GCC unroll 8
    for (size_t i = 0; i < keyCount; ++i)
        ++table[keys[i]];

    tally.binned += keyCount;
    tally.nonFinite += values.size() - static_cast<size_t>(hn::GetLane(hn::SumOfLanes(di, finiteLanes)));
    tally.droppedSum += static_cast<uint64_t>(hn::GetLane(hn::SumOfLanes(di, droppedSum)));
    if (keyCount > 0) {
        const auto magnitude = std::bit_cast<float>(hn::GetLane(hn::MinOfLanes(du, least)) + 1);
        tally.leastMagnitude = std::min(tally.leastMagnitude, magnitude);
    }
    if (tally.droppedOr != bins::droppedMask) {
        hn::Store(hn::BitCast(du, anyBits), du, keys.data());
        for (size_t lane = 0; lane < hn::Lanes(du); ++lane)
            tally.droppedOr |= keys[lane] & bins::droppedMask;
    }
}

/// `values` is a whole number of vectors.
template <bool AllFinite>
void sumBatch(std::span<const float> values, Tally& tally)
{
    const hn::Rebind<float, decltype(dd)> half;
    const auto load = [&](size_t i) HWY_ATTR {
        const auto v = hn::PromoteTo(dd, hn::LoadU(half, values.data() + i));
        return AllFinite ? v : hn::IfThenElseZero(hn::IsFinite(v), v);
    };
    // Two chains of each sum, to hide the latency of addition.
    auto sum0 = hn::Zero(dd);
    auto sum1 = sum0;
    auto squares0 = sum0;
    auto squares1 = sum0;
    for (size_t i = 0; i < values.size(); i += 2 * hn::Lanes(dd)) {
        const auto a = load(i);
        const auto b = i + hn::Lanes(dd) < values.size() ? load(i + hn::Lanes(dd)) : hn::Zero(dd);
        sum0 = hn::Add(sum0, a);
        sum1 = hn::Add(sum1, b);
        squares0 = hn::MulAdd(a, a, squares0);
        squares1 = hn::MulAdd(b, b, squares1);
    }
    tally.sum += hn::GetLane(hn::SumOfLanes(dd, hn::Add(sum0, sum1)));
    tally.sumOfSquares += hn::GetLane(hn::SumOfLanes(dd, hn::Add(squares0, squares1)));
}

Tally countKernel(std::span<const float> values, uint32_t* table)
{
    Tally tally;
    const auto add = [&](std::span<const float> batch) HWY_ATTR {
        const uint64_t nonFiniteBefore = tally.nonFinite;
        countBatch(batch, table, tally);
        if (tally.nonFinite == nonFiniteBefore)
            sumBatch<true>(batch, tally);
        else
            sumBatch<false>(batch, tally);
    };
    const size_t whole = values.size() - values.size() % hn::Lanes(df);
    for (size_t i = 0; i < whole; i += batchSize)
        add(values.subspan(i, std::min(batchSize, whole - i)));
    if (whole < values.size()) {
        // Zeros leave no trace in a tally.
        std::array<float, mostLanes> padded{};
        std::ranges::copy(values.subspan(whole), padded.begin());
        add({padded.data(), hn::Lanes(df)});
    }
    return tally;
}

/// Min and Max treat NaN differently on each instruction set, so they must never see one.
HWY_INLINE void widen(Floats v, Floats& low, Floats& high)
{
    const auto isFinite = hn::Lt(hn::Abs(v), hn::Set(df, infinity));
    low = hn::IfThenElse(isFinite, hn::Min(low, v), low);
    high = hn::IfThenElse(isFinite, hn::Max(high, v), high);
}

HWY_INLINE void widenOne(float value, float& low, float& high)
{
    if (std::abs(value) < infinity) {
        low = std::min(low, value);
        high = std::max(high, value);
    }
}

HWY_INLINE void widenByRun(const float* run, size_t length, float& min, float& max)
{
    const size_t lanes = hn::Lanes(df);
    if (length < lanes) {
        for (size_t i = 0; i < length; ++i)
            widenOne(run[i], min, max);
        return;
    }
    auto low0 = hn::Set(df, min);
    auto high0 = hn::Set(df, max);
    auto low1 = low0;
    auto high1 = high0;
    size_t i = 0;
    for (; i + 2 * lanes <= length; i += 2 * lanes) {
        widen(hn::LoadU(df, run + i), low0, high0);
        widen(hn::LoadU(df, run + i + lanes), low1, high1);
    }
    // The last vectors overlap earlier ones, which extremes do not mind.
    widen(hn::LoadU(df, run + std::min(i, length - lanes)), low0, high0);
    widen(hn::LoadU(df, run + length - lanes), low1, high1);
    min = hn::GetLane(hn::MinOfLanes(df, hn::Min(low0, low1)));
    max = hn::GetLane(hn::MaxOfLanes(df, hn::Max(high0, high1)));
}

HWY_INLINE void widenByRow(const float* row, std::span<float> min, std::span<float> max)
{
    size_t i = 0;
    for (; i + hn::Lanes(df) <= min.size(); i += hn::Lanes(df)) {
        auto low = hn::LoadU(df, &min[i]);
        auto high = hn::LoadU(df, &max[i]);
        widen(hn::LoadU(df, row + i), low, high);
        hn::StoreU(low, df, &min[i]);
        hn::StoreU(high, df, &max[i]);
    }
    for (; i < min.size(); ++i)
        widenOne(row[i], min[i], max[i]);
}

void extentsKernel(std::span<const float> values, size_t stride, std::span<float> min, std::span<float> max)
{
    if (min.size() == 1)
        return widenByRun(values.data(), values.size(), min[0], max[0]);
    for (size_t start = 0; start < values.size(); start += stride * min.size()) {
        if (stride == 1) {
            widenByRow(&values[start], min, max);
            continue;
        }
        for (size_t index = 0; index < min.size(); ++index)
            widenByRun(&values[start + index * stride], stride, min[index], max[index]);
    }
}

size_t findKernel(std::span<const float> values, size_t start, float sign, float threshold)
{
    // On the bit patterns, which order as the values do and have no slow path for subnormals.
    const int32_t flip = sign < 0 ? INT32_MIN : 0;
    const int32_t below = std::bit_cast<int32_t>(threshold) - 1;
    size_t i = start;
    for (; i + hn::Lanes(df) <= values.size(); i += hn::Lanes(df)) {
        const auto bits = hn::Xor(hn::BitCast(di, hn::LoadU(df, &values[i])), hn::Set(di, flip));
        const auto reaches = hn::And(hn::Gt(bits, hn::Set(di, below)), hn::Lt(bits, hn::Set(di, infinityBits)));
        if (!hn::AllFalse(di, reaches))
            return i + static_cast<size_t>(hn::FindFirstTrue(di, reaches));
    }
    for (; i < values.size(); ++i) {
        if (const int32_t bits = std::bit_cast<int32_t>(values[i]) ^ flip; bits > below && bits < infinityBits)
            break;
    }
    return i;
}

size_t drainKernel(std::span<uint32_t> table, uint32_t firstKey, uint32_t* keys, uint32_t* counts)
{
    size_t found = 0;
    size_t i = 0;
    for (; i + hn::Lanes(du) <= table.size(); i += hn::Lanes(du)) {
        const auto entries = hn::LoadU(du, &table[i]);
        const auto used = hn::Ne(entries, hn::Zero(du));
        if (hn::AllFalse(du, used))
            continue;
        hn::CompressStore(hn::Iota(du, static_cast<uint32_t>(firstKey + i)), used, du, keys + found);
        found += hn::CompressStore(entries, used, du, counts + found);
        hn::StoreU(hn::Zero(du), du, &table[i]);
    }
    for (; i < table.size(); ++i) {
        keys[found] = static_cast<uint32_t>(firstKey + i);
        counts[found] = table[i];
        found += table[i] != 0 ? 1 : 0;
        table[i] = 0;
    }
    return found;
}

} // namespace
} // namespace calibscope::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace calibscope::kernels {

HWY_EXPORT(countKernel);
HWY_EXPORT(extentsKernel);
HWY_EXPORT(findKernel);
HWY_EXPORT(drainKernel);

Tally countValues(std::span<const float> values, uint32_t* table)
{
    return HWY_DYNAMIC_DISPATCH(countKernel)(values, table);
}

void extentsAlong(std::span<const float> values, size_t stride, std::span<float> min, std::span<float> max)
{
    HWY_DYNAMIC_DISPATCH(extentsKernel)(values, stride, min, max);
}

size_t findReaching(std::span<const float> values, size_t start, float sign, float threshold)
{
    return HWY_DYNAMIC_DISPATCH(findKernel)(values, start, sign, threshold);
}

size_t drainTable(std::span<uint32_t> table, uint32_t firstKey, uint32_t* keys, uint32_t* counts)
{
    return HWY_DYNAMIC_DISPATCH(drainKernel)(table, firstKey, keys, counts);
}

} // namespace calibscope::kernels
#endif
