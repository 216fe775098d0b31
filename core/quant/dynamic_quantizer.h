// Scales that a runtime computes from the values themselves: for each token, or for each block of an MX or NVFP4
// type. docs/language-models.md has the formulas and their sources.
#pragma once

#include "core/quant/quantizer.h"

namespace calibscope {

/// code = the nearest to x * inverse, or without one to x / scale; and back: x' = (code - zeroPoint) * scale.
struct RunTimeScale {
    float scale = 1;
    float inverse = 0;
    float zeroPoint = 0;
};

struct DynamicQuantizer {
    Grid grid;
    bool symmetric = true;
    bool mxCeil = false;
    float globalScale = 1; ///< Of NVFP4.

    /// 0 for a whole row.
    size_t blockLength() const { return grid.type.isMx() ? 32 : grid.type.hasBlocks() ? 16 : 0; }
    /// From the extremes of a row or block, which include zero. All arithmetic is float32.
    RunTimeScale scaleFor(float low, float high) const;

    bool operator==(const DynamicQuantizer&) const = default;
};

/// NVFP4's threshold over its global scale: the largest e4m3 times the largest e2m1.
constexpr float nvfp4Span = 448 * 6;
/// Below this, the inverse of a block's scale would overflow.
constexpr float leastGlobalScale = 0x1p-120F;

/// The range counts for NVFP4 alone.
DynamicQuantizer dynamicQuantizerFor(Range range, const Scheme& scheme);

} // namespace calibscope
