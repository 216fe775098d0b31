// The two 8-bit float types of ONNX: e4m3fn, which has no infinity, and e5m2.
#pragma once

#include "core/quant/scheme.h"

#include <cstdint>
#include <span>

namespace calibscope {

/// The finite values from 0 upward. A value's index is its code; the top bit of a code is the sign.
std::span<const float> float8Magnitudes(NumberType::Family family);

/// The nearest code, ties to the even one. Anything too large saturates. `value` must not be NaN.
uint8_t toFloat8(float value, NumberType::Family family);

/// `code` must be finite.
float fromFloat8(uint8_t code, NumberType::Family family);

} // namespace calibscope
