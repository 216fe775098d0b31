// ONNX Runtime 1.26, onnxruntime.quantization.
#pragma once

#include "core/methods/toolkits/common.h"

namespace calibscope::toolkits::onnxruntime {

constexpr const char* name = "ONNX Runtime";

void checkScheme(const Scheme& scheme);

/// Its rule from a range to a scale and zero point.
Proposal propose(Range range, const Scheme& scheme);

/// NumPy's float32 bins. Refuses, as NumPy does, a range so narrow that edges coincide.
LinearBins checkedBins(const MethodInput& input, bool magnitudes);

/// The ends that its calibrators find are drawn in to the data's.
Range withinData(Range range, const Summary& summary);

} // namespace calibscope::toolkits::onnxruntime
