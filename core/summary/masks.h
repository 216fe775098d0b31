// Attention code hides a position by adding a mask of -10000 or below: BERT's is -10000, and later models use the
// least float. python/calibscope/onnx/masks.py finds the same constants in a graph. Here there are only values.
#pragma once

#include "core/summary/scan.h"

namespace calibscope {

/// No activation has these values.
inline bool isCertainMask(float value)
{
    return value == -65504.0F || (value <= -1e9F && value >= std::numeric_limits<float>::lowest());
}

/// -10000, with room for the score that it was added to and for bfloat16's rounding.
constexpr float greatestMask = -9800;

/// A language model's largest activations reach that far too, so what else is masked depends on the layer.
inline bool mayBeMask(float value)
{
    return value <= greatestMask && value >= std::numeric_limits<float>::lowest();
}

/// `summarize`, and a second pass if the layer's uncertain values are masks: if they are many, mostly round, and
/// far from all others. `used` becomes the selection that gives the same values again.
Summary summarizeWithMasks(const Scan& scan, Selection& used);

} // namespace calibscope
