// The inner loops of run-time scales, compiled for every instruction set. No scale outlives its row or block.
#pragma once

#include "core/quant/dynamic_quantizer.h"
#include "core/summary/metrics.h"

namespace calibscope::kernels {

/// Rows are filled up with zeros to a multiple of this. Zero changes no scale and has no error.
constexpr size_t rowMultiple = 32;

/// Quantizes and dequantizes rows of finite values. `clipped` gets 1 where a value lies over half a step beyond
/// the grid, and else 0.
void roundRows(std::span<const float> values, size_t rowLength, const DynamicQuantizer& quantizer, float* rounded,
               float* clipped);

/// Sums rather than means. `importance` may be null, and with it `predicted` holds the weighted sums.
Metrics sumErrors(std::span<const float> values, const float* rounded, const float* clipped,
                  const float* importance);

} // namespace calibscope::kernels
