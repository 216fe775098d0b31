// Compiled once for each instruction set; Highway picks one at run time. The plain loops here are written so
// that the compiler vectorises them for that set.
#include "core/tensors/value_type.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/tensors/convert_kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace calibscope::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// A float narrower than float32 in both exponent and mantissa.
struct SmallFloat {
    int mantissaBits;
    int bias;
    int firstSpecial; ///< The smallest magnitude code that is infinity or NaN.
};

template <typename Code>
void widenSmallFloats(const std::byte* raw, SmallFloat format, std::span<float> values)
{
    const hn::ScalableTag<int32_t> di;
    const hn::Rebind<float, decltype(di)> df;
    const hn::Rebind<Code, decltype(di)> dc;
    constexpr int codeBits = 8 * sizeof(Code);
    const auto subnormalStep = hn::Set(df, std::ldexp(1.0F, 1 - format.bias - format.mantissaBits));

    const auto widen = [&](const Code* from, float* to) HWY_ATTR {
        const auto code = hn::PromoteTo(di, hn::LoadU(dc, from));
        const auto magnitude = hn::And(code, hn::Set(di, (1 << (codeBits - 1)) - 1));
        const auto sign = hn::ShiftLeft<32 - codeBits>(hn::Xor(code, magnitude));
        const auto shifted = hn::ShiftLeftSame(magnitude, 23 - format.mantissaBits);
        const auto subnormal = hn::BitCast(di, hn::Mul(hn::ConvertTo(df, magnitude), subnormalStep));
        auto bits = hn::Add(shifted, hn::Set(di, (127 - format.bias) << 23));
        bits = hn::IfThenElse(hn::Lt(magnitude, hn::Set(di, 1 << format.mantissaBits)), subnormal, bits);
        bits = hn::IfThenElse(hn::Gt(magnitude, hn::Set(di, format.firstSpecial - 1)),
                              hn::Or(shifted, hn::Set(di, 0x7F800000)), bits);
        hn::StoreU(hn::BitCast(df, hn::Or(bits, sign)), df, to);
    };

    const auto* codes = reinterpret_cast<const Code*>(raw);
    const size_t lanes = hn::Lanes(di);
    size_t i = 0;
    for (; i + lanes <= values.size(); i += lanes)
        widen(codes + i, values.data() + i);
    if (const size_t rest = values.size() - i) {
        std::array<Code, hn::MaxLanes(di)> padded{};
        std::array<float, hn::MaxLanes(di)> widened{};
        std::copy_n(codes + i, rest, padded.begin());
        widen(padded.data(), widened.data());
        std::copy_n(widened.begin(), rest, values.data() + i);
    }
}

void widenHalves(const std::byte* raw, std::span<float> values)
{
    size_t done = 0;
    // Where there is no instruction for it, Highway's own conversion takes infinity and NaN for numbers.
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
    const hn::ScalableTag<float> df;
    const hn::Rebind<hwy::float16_t, decltype(df)> dh;
    for (const auto* halves = reinterpret_cast<const hwy::float16_t*>(raw); done + hn::Lanes(df) <= values.size();
         done += hn::Lanes(df))
        hn::StoreU(hn::PromoteTo(df, hn::LoadU(dh, halves + done)), df, values.data() + done);
#endif
    widenSmallFloats<uint16_t>(raw + 2 * done, {10, 15, 0x7C00}, values.subspan(done));
}

void widenBFloats(const std::byte* raw, std::span<float> values)
{
    const auto* codes = reinterpret_cast<const uint16_t*>(raw);
    for (size_t i = 0; i < values.size(); ++i) {
        const uint32_t bits = uint32_t{codes[i]} << 16;
        std::memcpy(&values[i], &bits, sizeof bits);
    }
}

template <typename Stored, typename Number>
void castValues(const std::byte* raw, std::span<Number> values)
{
    const auto* stored = reinterpret_cast<const Stored*>(raw);
    for (size_t i = 0; i < values.size(); ++i)
        values[i] = static_cast<Number>(stored[i]);
}

template <typename Stored>
void castWideValues(const std::byte* raw, std::span<float> values, std::span<double> exact)
{
    castValues<Stored>(raw, exact);
    for (size_t i = 0; i < values.size(); ++i) {
        const double magnitude = std::abs(exact[i]);
        const bool tooLarge = magnitude > FLT_MAX && magnitude <= DBL_MAX;
        values[i] = static_cast<float>(tooLarge ? std::copysign(double{FLT_MAX}, exact[i]) : exact[i]);
    }
}

void convertKernel(const std::byte* raw, ValueType type, std::span<float> values, std::span<double> exact)
{
    switch (type) {
    case ValueType::Float8E4M3: return widenSmallFloats<uint8_t>(raw, {3, 7, 0x7F}, values);
    case ValueType::Float8E5M2: return widenSmallFloats<uint8_t>(raw, {2, 15, 0x7C}, values);
    case ValueType::Float16: return widenHalves(raw, values);
    case ValueType::BFloat16: return widenBFloats(raw, values);
    case ValueType::Float32: return castValues<float>(raw, values);
    case ValueType::Float64: return castWideValues<double>(raw, values, exact);
    case ValueType::Int8: return castValues<int8_t>(raw, values);
    case ValueType::UInt8: return castValues<uint8_t>(raw, values);
    case ValueType::Int16: return castValues<int16_t>(raw, values);
    case ValueType::UInt16: return castValues<uint16_t>(raw, values);
    case ValueType::Int32: return castWideValues<int32_t>(raw, values, exact);
    case ValueType::UInt32: return castWideValues<uint32_t>(raw, values, exact);
    case ValueType::Int64: return castWideValues<int64_t>(raw, values, exact);
    case ValueType::UInt64: return castWideValues<uint64_t>(raw, values, exact);
    }
}

template <size_t Size>
void reverseEach(std::span<std::byte> raw)
{
    for (size_t i = 0; i + Size <= raw.size(); i += Size) {
        for (size_t j = 0; j < Size / 2; ++j)
            std::swap(raw[i + j], raw[i + Size - 1 - j]);
    }
}

void swapKernel(std::span<std::byte> raw, size_t valueSize)
{
    if (valueSize == 2)
        reverseEach<2>(raw);
    else if (valueSize == 4)
        reverseEach<4>(raw);
    else if (valueSize == 8)
        reverseEach<8>(raw);
}

void unshuffleKernel(std::span<const std::byte> shuffled, size_t valueSize, std::byte* target)
{
    const hn::ScalableTag<uint8_t> d;
    const size_t count = shuffled.size() / valueSize;
    const auto* from = reinterpret_cast<const uint8_t*>(shuffled.data());
    auto* to = reinterpret_cast<uint8_t*>(target);
    size_t i = 0;
    for (; valueSize == 4 && i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
        hn::StoreInterleaved4(hn::LoadU(d, from + i), hn::LoadU(d, from + count + i),
                              hn::LoadU(d, from + 2 * count + i), hn::LoadU(d, from + 3 * count + i), d,
                              to + 4 * i);
    }
    for (; valueSize == 2 && i + hn::Lanes(d) <= count; i += hn::Lanes(d))
        hn::StoreInterleaved2(hn::LoadU(d, from + i), hn::LoadU(d, from + count + i), d, to + 2 * i);
    for (; i < count; ++i) {
        for (size_t plane = 0; plane < valueSize; ++plane)
            to[i * valueSize + plane] = from[plane * count + i];
    }
    // Bytes short of a whole value are stored as they came.
    std::copy(from + count * valueSize, from + shuffled.size(), to + count * valueSize);
}

} // namespace
} // namespace calibscope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace calibscope {

HWY_EXPORT(convertKernel);
HWY_EXPORT(swapKernel);
HWY_EXPORT(unshuffleKernel);

void convertValues(const std::byte* raw, ValueType type, std::span<float> values, std::span<double> exact)
{
    HWY_DYNAMIC_DISPATCH(convertKernel)(raw, type, values, exact);
}

void swapByteOrder(std::span<std::byte> raw, size_t valueSize)
{
    HWY_DYNAMIC_DISPATCH(swapKernel)(raw, valueSize);
}

void unshuffle(std::span<const std::byte> shuffled, size_t valueSize, std::byte* target)
{
    HWY_DYNAMIC_DISPATCH(unshuffleKernel)(shuffled, valueSize, target);
}

} // namespace calibscope
#endif
