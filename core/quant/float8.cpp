#include "core/quant/float8.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace calibscope {
namespace {

constexpr uint8_t signBit = 0x80;

std::vector<float> magnitudes(int mantissaBits, int bias, int finiteCodes)
{
    std::vector<float> values;
    for (int code = 0; code < finiteCodes; ++code) {
        const int exponent = code >> mantissaBits;
        const int significand = (code & ((1 << mantissaBits) - 1)) + (exponent > 0 ? 1 << mantissaBits : 0);
        values.push_back(std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - bias - mantissaBits));
    }
    return values;
}

} // namespace

std::span<const float> float8Magnitudes(NumberType::Family family)
{
    static const std::vector<float> e4m3 = magnitudes(3, 7, 127);
    static const std::vector<float> e5m2 = magnitudes(2, 15, 124);
    return family == NumberType::E4M3 ? e4m3 : e5m2;
}

uint8_t toFloat8(float value, NumberType::Family family)
{
    const auto values = float8Magnitudes(family);
    const float magnitude = std::min(std::abs(value), values.back());
    auto code = static_cast<size_t>(std::ranges::lower_bound(values, magnitude) - values.begin());
    if (code > 0) {
        const float middle = (values[code - 1] + values[code]) / 2;
        if (magnitude < middle || (magnitude == middle && code % 2 == 1))
            --code;
    }
    return static_cast<uint8_t>(code | (std::signbit(value) ? signBit : 0));
}

float fromFloat8(uint8_t code, NumberType::Family family)
{
    const float magnitude = float8Magnitudes(family)[code & (signBit - 1)];
    return code & signBit ? -magnitude : magnitude;
}

} // namespace calibscope
