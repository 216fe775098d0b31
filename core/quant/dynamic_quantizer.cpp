#include "core/quant/dynamic_quantizer.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>

namespace calibscope {
namespace {

constexpr int mantissaBits = 23;
constexpr int bias = 127;

/// floor(log2 value), and -127 for all that is below the normal range.
int exponentOf(float value)
{
    return static_cast<int>(std::bit_cast<uint32_t>(value) >> mantissaBits) - bias;
}

float powerOfTwo(int exponent)
{
    return exponent > -bias ? std::bit_cast<float>(static_cast<uint32_t>(exponent + bias) << mantissaBits)
                            : 0x1p-127F;
}

RunTimeScale mxScale(float peak, float largest, bool roundsUp)
{
    int exponent = std::max(exponentOf(peak) - exponentOf(largest), -bias);
    if (roundsUp && peak / largest > powerOfTwo(exponent))
        ++exponent;
    return {powerOfTwo(exponent), powerOfTwo(-exponent)};
}

/// As torchao has it: a block's scale stays normal in e4m3, and values are multiplied by its inverse.
RunTimeScale nvfp4Scale(float peak, float global)
{
    const float wanted = std::clamp(peak / 6 / global, 0x1p-6F, 448.0F);
    // The sum has no bits left below e4m3's last, so the addition rounds to nearest even.
    const float large = powerOfTwo(exponentOf(wanted) + mantissaBits - 3);
    const float block = wanted + large - large;
    return {global * block, 1 / global / block};
}

} // namespace

RunTimeScale DynamicQuantizer::scaleFor(float low, float high) const
{
    const float peak = std::max(-low, high);
    const auto qmin = static_cast<float>(grid.qmin);
    const auto qmax = static_cast<float>(grid.qmax);
    if (grid.type.isMx())
        return mxScale(peak, qmax, mxCeil);
    if (grid.type.hasBlocks())
        return nvfp4Scale(peak, globalScale);
    if (symmetric)
        return {std::max(grid.qmin == 0 ? high / qmax : peak / ((qmax - qmin) / 2), FLT_MIN)};
    const float scale = std::max(std::min(high - low, FLT_MAX) / (qmax - qmin), FLT_MIN);
    return {scale, 0, std::clamp(std::rint(qmin - low / scale), qmin, qmax)};
}

DynamicQuantizer dynamicQuantizerFor(Range range, const Scheme& scheme)
{
    DynamicQuantizer quantizer{gridOf(scheme), scheme.symmetric, scheme.mxCeil && scheme.type.isMx()};
    if (scheme.type.family == NumberType::NvFp4 && range.peak() > 0) {
        const auto threshold = static_cast<float>(std::min<double>(range.peak(), FLT_MAX));
        quantizer.globalScale = std::max(threshold / nvfp4Span, leastGlobalScale);
    }
    return quantizer;
}

} // namespace calibscope
