#include "core/quant/quantizer.h"

#include "core/quant/float8.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace calibscope {
namespace {

/// As float32 would give it, unless that overflows: errors are summed in double and should stay finite.
double level(float scale, float units)
{
    const float rounded = scale * units;
    return std::isfinite(rounded) ? rounded : static_cast<double>(scale) * units;
}

} // namespace

int Quantizer::quantize(float value) const
{
    const float ratio = value / scale;
    if (!grid.type.isInteger())
        return toFloat8(ratio, grid.type.family);
    const auto offset = static_cast<float>(zeroPoint);
    float code = 0;
    switch (rounding) {
    case Rounding::HalfToEven: code = std::rint(ratio) + offset; break;
    case Rounding::HalfAwayFromZero: code = std::round(ratio) + offset; break;
    case Rounding::HalfAwayAfterZeroPoint: code = std::round(ratio + offset); break;
    }
    return static_cast<int>(std::clamp(code, static_cast<float>(grid.qmin), static_cast<float>(grid.qmax)));
}

float Quantizer::dequantize(int code) const
{
    if (!grid.type.isInteger())
        return scale * fromFloat8(static_cast<uint8_t>(code), grid.type.family);
    return scale * static_cast<float>(code - zeroPoint);
}

std::vector<double> Quantizer::levels() const
{
    std::vector<double> values;
    if (grid.type.isInteger()) {
        values.reserve(static_cast<size_t>(grid.steps()) + 1);
        for (int code = grid.qmin; code <= grid.qmax; ++code)
            values.push_back(level(scale, static_cast<float>(code - zeroPoint)));
        return values;
    }
    const auto magnitudes = float8Magnitudes(grid.type.family);
    for (size_t i = magnitudes.size() - 1; i > 0; --i)
        values.push_back(level(scale, -magnitudes[i]));
    for (const float magnitude : magnitudes)
        values.push_back(level(scale, magnitude));
    return values;
}

int Quantizer::levelsWithin(Range range) const
{
    const auto position = [&](double value) {
        const int code = quantize(static_cast<float>(value));
        return grid.type.isInteger() || value >= 0 ? code : -(code & 0x7F);
    };
    return position(range.max + 0.0) - position(range.min + 0.0) + 1;
}

Range Quantizer::unclipped() const
{
    double lastStep = 1;
    if (!grid.type.isInteger()) {
        const auto top = float8Magnitudes(grid.type.family).last(2);
        lastStep = top[1] - top[0];
    }
    // A min-max range can end exactly half a step out. Rounding the scale to float32 must not make that clipping.
    const double step = scale * (1 + 0x1p-22);
    return {step * (grid.qmin - zeroPoint - lastStep / 2), step * (grid.qmax - zeroPoint + lastStep / 2)};
}

Range fitRange(Range range, const Scheme& scheme)
{
    range = range.withZero();
    if (!scheme.symmetric)
        return range;
    if (scheme.type.family == NumberType::Unsigned)
        return {0, range.max};
    return {0 - range.peak(), range.peak()};
}

double exactScale(Range fitted, const Scheme& scheme)
{
    return fitted.width() / gridOf(scheme).steps();
}

Quantizer quantizerFor(Range range, const Scheme& scheme)
{
    const Range fitted = fitRange(range, scheme);
    const Grid grid = gridOf(scheme);
    double scale = fitted.width() > 0 ? exactScale(fitted, scheme) : 1;
    if (scheme.powerOfTwo)
        scale = std::min(powerOfTwoAtLeast(scale), 0x1p127);
    scale = std::clamp<double>(scale, FLT_MIN, FLT_MAX);

    Quantizer quantizer{grid, static_cast<float>(scale)};
    if (!scheme.symmetric) {
        const double zeroPoint = std::rint(grid.qmin - fitted.min / scale);
        quantizer.zeroPoint = static_cast<int>(std::clamp<double>(zeroPoint, grid.qmin, grid.qmax));
    }
    return quantizer;
}

double powerOfTwoAtLeast(double value)
{
    int exponent = 0;
    return std::frexp(value, &exponent) == 0.5 ? value : std::ldexp(1.0, exponent);
}

} // namespace calibscope
