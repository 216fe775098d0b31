#include "core/summary/importance_kernels.h"

#include "core/summary/summary.h"

#include <algorithm>
#include <array>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/summary/importance_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace calibscope::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> df;
constexpr hn::RebindToSigned<decltype(df)> di;
constexpr hn::RebindToUnsigned<decltype(df)> du;
using Integers = hn::Vec<decltype(di)>;

constexpr size_t batchSize = 128;
constexpr int32_t infinityBits = 0x7F800000;

/// Zeros are half of a ReLU's output, and additions to one limb would wait for each other. So they take turns on
/// the keys of NaN, which are free.
constexpr uint32_t keysOfZero = 32;
constexpr auto zeroKeys = [] {
    std::array<int32_t, batchSize> keys{};
    for (uint32_t i = 0; i < batchSize; ++i)
        keys[i] = static_cast<int32_t>(ImportanceBin::zerosKey + i % keysOfZero);
    return keys;
}();

/// What the vector loop hands to the scalar one.
struct Terms {
    HWY_ALIGN std::array<int32_t, batchSize> slots;
    HWY_ALIGN std::array<int32_t, batchSize> weights;
    HWY_ALIGN std::array<int32_t, batchSize> places;
};

struct Tallies {
    Integers covered;
    Integers invalid;
    Integers capped;
};

HWY_INLINE void makeTerms(const float* values, const float* importance, Terms& terms, size_t at, Tallies& tallies)
{
    constexpr int mantissaShift = 24 - ImportanceBin::termBits;
    constexpr int32_t leadingBit = 1 << (ImportanceBin::termBits - 1);
    const auto all = [](int32_t value) HWY_ATTR { return hn::Set(di, value); };
    const auto count = [](Integers& tally, auto mask)
                           HWY_ATTR { tally = hn::Sub(tally, hn::VecFromMask(di, mask)); };

    const auto bits = hn::BitCast(di, hn::LoadU(df, values));
    const auto magnitude = hn::And(bits, all(INT32_MAX));
    const auto isFinite = hn::Lt(magnitude, all(infinityBits));
    const auto isZero = hn::Eq(magnitude, all(0));

    const auto given = hn::BitCast(di, hn::LoadU(df, importance));
    const auto isNegative = hn::And(hn::Lt(given, all(0)), hn::Gt(given, all(INT32_MIN)));
    const auto isInvalid = hn::And(isFinite, hn::Or(isNegative, hn::Gt(given, all(infinityBits - 1))));
    count(tallies.covered, isFinite);
    count(tallies.invalid, isInvalid);

    // The sum may carry into the exponent, as rounding should.
    const auto rounded =
        hn::Add(hn::Min(hn::Max(given, all(0)), all(infinityBits)), all(1 << (mantissaShift - 1)));
    const auto exponent = hn::ShiftRight<23>(rounded);
    const auto mantissa =
        hn::Or(hn::And(hn::ShiftRight<mantissaShift>(rounded), all(leadingBit - 1)), all(leadingBit));
    const auto power = hn::IfThenElse(isZero, all(127), hn::ShiftRight<23>(magnitude));
    const auto octave =
        hn::Sub(hn::Add(exponent, hn::Add(power, power)), all(3 * 127 + ImportanceBin::leastExponent));
    const auto counts = hn::And(isFinite, hn::And(hn::Gt(exponent, all(0)), hn::Gt(octave, all(-1))));
    count(tallies.capped, hn::And(counts, hn::Gt(octave, all(ImportanceBin::octaves - 1))));

    // Times 171 and over 4096 is over 24, for all octaves.
    static_assert(limbStep == 24);
    const auto held = hn::Min(hn::Max(octave, all(0)), all(ImportanceBin::octaves - 1));
    const auto limb = hn::ShiftRight<12>(hn::Mul(held, all(171)));
    const auto weight = hn::Shl(mantissa, hn::Sub(held, hn::Mul(limb, all(limbStep))));
    const auto key = hn::IfThenElse(isZero, hn::LoadU(di, &zeroKeys[at]),
                                    hn::BitCast(di, hn::ShiftRight<bins::droppedBits>(hn::BitCast(du, bits))));
    const auto place =
        hn::ShiftRight<bins::droppedBits - ImportanceBin::placeBits>(hn::And(bits, all(bins::droppedMask)));

    hn::Store(hn::Or(hn::ShiftLeft<32 - bins::droppedBits>(limb), key), di, &terms.slots[at]);
    hn::Store(hn::IfThenElseZero(counts, weight), di, &terms.weights[at]);
    hn::Store(place, di, &terms.places[at]);
}

HWY_INLINE void addBatch(const float* values, const float* importance, Limb* HWY_RESTRICT table, Tallies& tallies)
{
    Terms terms;
    for (size_t i = 0; i < batchSize; i += hn::Lanes(df))
        makeTerms(values + i, importance + i, terms, i, tallies);
#pragma GCC unroll 4
    for (size_t i = 0; i < batchSize; ++i) {
        Limb& limb = table[static_cast<uint32_t>(terms.slots[i])];
        const uint64_t weight = static_cast<uint32_t>(terms.weights[i]);
        limb.weight += weight;
        limb.moment += weight * static_cast<uint32_t>(terms.places[i]);
    }
}

void gatherZeros(Limb* table)
{
    for (size_t place = 0; place < limbsPerBin; ++place) {
        Limb* zeros = table + place * 2 * bins::perSign + ImportanceBin::zerosKey;
        for (size_t i = 1; i < keysOfZero; ++i)
            zeros->weight += std::exchange(zeros[i].weight, 0);
    }
}

void importanceKernel(std::span<const float> values, std::span<const float> importance, Limb* table,
                      ImportanceCounts& counts)
{
    Tallies tallies{hn::Zero(di), hn::Zero(di), hn::Zero(di)};
    const size_t whole = values.size() - values.size() % batchSize;
    for (size_t start = 0; start < whole; start += batchSize)
        addBatch(&values[start], &importance[start], table, tallies);
    if (whole < values.size()) {
        std::array<float, batchSize> paddedValues;
        std::array<float, batchSize> paddedImportance{};
        paddedValues.fill(std::numeric_limits<float>::quiet_NaN());
        std::ranges::copy(values.subspan(whole), paddedValues.begin());
        std::ranges::copy(importance.subspan(whole), paddedImportance.begin());
        addBatch(paddedValues.data(), paddedImportance.data(), table, tallies);
    }
    gatherZeros(table);
    const auto total = [](Integers lanes)
                           HWY_ATTR { return static_cast<uint64_t>(hn::GetLane(hn::SumOfLanes(di, lanes))); };
    counts.covered += total(tallies.covered);
    counts.invalid += total(tallies.invalid);
    counts.capped += total(tallies.capped);
}

} // namespace
} // namespace calibscope::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace calibscope::kernels {

HWY_EXPORT(importanceKernel);

void sumImportance(std::span<const float> values, std::span<const float> importance, Limb* table,
                   ImportanceCounts& counts)
{
    HWY_DYNAMIC_DISPATCH(importanceKernel)(values, importance, table, counts);
}

} // namespace calibscope::kernels
#endif
