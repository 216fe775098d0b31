#include "core/summary/dynamic_kernels.h"

#include <cfloat>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/summary/dynamic_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace calibscope::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// No vector is longer than the shortest block.
constexpr hn::CappedTag<float, 16> df;
constexpr hn::RebindToSigned<decltype(df)> di;
constexpr hn::CappedTag<double, 16> dd;
using Floats = hn::Vec<decltype(df)>;

/// Rounds to a small floating-point type, ties to even, and saturates.
struct SmallFloat {
    int fractionBits;
    float leastNormal;
    float largest;
    float halfLastStep;

    HWY_INLINE Floats nearest(Floats steps, const RunTimeScale&) const
    {
        const Floats magnitude = hn::Min(hn::Abs(steps), hn::Set(df, largest));
        const auto power =
            hn::And(hn::BitCast(di, hn::Max(magnitude, hn::Set(df, leastNormal))), hn::Set(di, 0x7F800000));
        // The sum has no bits left below the type's last, so the addition does the rounding.
        const Floats large = hn::BitCast(df, hn::Add(power, hn::Set(di, (23 - fractionBits) << 23)));
        return hn::CopySign(hn::Sub(hn::Add(magnitude, large), large), steps);
    }
    float lowest(const RunTimeScale&) const { return -largest - halfLastStep; }
    float highest(const RunTimeScale&) const { return largest + halfLastStep; }
};

struct Integers {
    float qmin;
    float qmax;

    HWY_INLINE Floats nearest(Floats steps, const RunTimeScale& scale) const
    {
        return hn::Round(
            hn::Min(hn::Max(steps, hn::Set(df, qmin - scale.zeroPoint)), hn::Set(df, qmax - scale.zeroPoint)));
    }
    /// A min-max range can end exactly half a step out, and rounding the scale must not make that clipping.
    float lowest(const RunTimeScale& scale) const { return (qmin - scale.zeroPoint - 0.5F) * (1 + 0x1p-21F); }
    float highest(const RunTimeScale& scale) const { return (qmax - scale.zeroPoint + 0.5F) * (1 + 0x1p-21F); }
};

template <bool HasBlocks>
HWY_INLINE RunTimeScale scaleOf(std::span<const float> values, const DynamicQuantizer& quantizer)
{
    Floats low = hn::Zero(df);
    Floats high = low;
    for (size_t i = 0; i < values.size(); i += hn::Lanes(df)) {
        const Floats x = hn::LoadU(df, &values[i]);
        low = hn::Min(low, x);
        high = hn::Max(high, HasBlocks ? hn::Abs(x) : x);
    }
    return quantizer.scaleFor(HasBlocks ? 0 : hn::GetLane(hn::MinOfLanes(df, low)),
                              hn::GetLane(hn::MaxOfLanes(df, high)));
}

template <bool HasBlocks, typename Element>
void roundAll(std::span<const float> values, size_t length, const DynamicQuantizer& quantizer,
              const Element& element, float* HWY_RESTRICT rounded, float* HWY_RESTRICT clipped)
{
    for (size_t start = 0; start < values.size(); start += length) {
        const RunTimeScale scale = scaleOf<HasBlocks>(values.subspan(start, length), quantizer);
        const Floats step = hn::Set(df, scale.scale);
        for (size_t i = start; i < start + length; i += hn::Lanes(df)) {
            const Floats x = hn::LoadU(df, &values[i]);
            const Floats steps = HasBlocks ? hn::Mul(x, hn::Set(df, scale.inverse)) : hn::Div(x, step);
            // A mask of -FLT_MAX must not turn infinite.
            const Floats back = hn::Mul(element.nearest(steps, scale), step);
            hn::StoreU(hn::Min(hn::Max(back, hn::Set(df, -FLT_MAX)), hn::Set(df, FLT_MAX)), df, rounded + i);
            const auto beyond = hn::Or(hn::Lt(steps, hn::Set(df, element.lowest(scale))),
                                       hn::Gt(steps, hn::Set(df, element.highest(scale))));
            hn::StoreU(hn::IfThenElseZero(beyond, hn::Set(df, 1)), df, clipped + i);
        }
    }
}

void roundKernel(std::span<const float> values, size_t rowLength, const DynamicQuantizer& quantizer,
                 float* rounded, float* clipped)
{
    constexpr SmallFloat e2m1{1, 1, 6, 1};
    constexpr SmallFloat e4m3{3, 0x1p-6F, 448, 16};
    constexpr SmallFloat e5m2{2, 0x1p-14F, 57344, 4096};
    const Grid& grid = quantizer.grid;
    if (grid.type.isInteger()) {
        const Integers integers{static_cast<float>(grid.qmin), static_cast<float>(grid.qmax)};
        return roundAll<false>(values, rowLength, quantizer, integers, rounded, clipped);
    }
    const SmallFloat& element = grid.type.bits == 4 ? e2m1 : grid.type.family == NumberType::E5M2 ? e5m2 : e4m3;
    if (grid.type.hasBlocks())
        return roundAll<true>(values, quantizer.blockLength(), quantizer, element, rounded, clipped);
    roundAll<false>(values, rowLength, quantizer, element, rounded, clipped);
}

Metrics sumKernel(std::span<const float> values, const float* rounded, const float* clipped,
                  const float* importance)
{
    const hn::Rebind<float, decltype(dd)> half;
    const auto load = [&](const float* from) HWY_ATTR { return hn::PromoteTo(dd, hn::LoadU(half, from)); };
    auto signal = hn::Zero(dd);
    auto count = signal;
    auto clipping = signal;
    auto rounding = signal;
    auto weightedClipping = signal;
    auto weightedRounding = signal;
    for (size_t i = 0; i < values.size(); i += hn::Lanes(dd)) {
        const auto x = load(&values[i]);
        const auto isClipped = load(clipped + i);
        const auto error = hn::Sub(x, load(rounded + i));
        const auto squared = hn::Mul(error, error);
        const auto ofClipping = hn::Mul(squared, isClipped);
        const auto ofRounding = hn::Sub(squared, ofClipping);
        signal = hn::Add(signal, hn::Mul(x, x));
        count = hn::Add(count, isClipped);
        clipping = hn::Add(clipping, ofClipping);
        rounding = hn::Add(rounding, ofRounding);
        if (importance) {
            const auto weight = load(importance + i);
            weightedClipping = hn::Add(weightedClipping, hn::Mul(weight, ofClipping));
            weightedRounding = hn::Add(weightedRounding, hn::Mul(weight, ofRounding));
        }
    }
    const auto total = [](auto lanes) HWY_ATTR { return hn::GetLane(hn::SumOfLanes(dd, lanes)); };
    return {total(signal),
            total(clipping),
            total(rounding),
            total(count),
            true,
            Prediction{total(weightedClipping), total(weightedRounding)}};
}

} // namespace
} // namespace calibscope::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace calibscope::kernels {

HWY_EXPORT(roundKernel);
HWY_EXPORT(sumKernel);

void roundRows(std::span<const float> values, size_t rowLength, const DynamicQuantizer& quantizer, float* rounded,
               float* clipped)
{
    HWY_DYNAMIC_DISPATCH(roundKernel)(values, rowLength, quantizer, rounded, clipped);
}

Metrics sumErrors(std::span<const float> values, const float* rounded, const float* clipped,
                  const float* importance)
{
    return HWY_DYNAMIC_DISPATCH(sumKernel)(values, rounded, clipped, importance);
}

} // namespace calibscope::kernels
#endif
