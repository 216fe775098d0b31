// The HistogramCalibrator of NVIDIA's pytorch-quantization 2.2.1. It is not the closed calibrator inside
// TensorRT's engine builder, whose numbers may differ.
#pragma once

#include "core/methods/toolkits/common.h"

namespace calibscope::toolkits::nvidia {

constexpr const char* name = "NVIDIA";
/// Its searches start here, whatever the bit width.
constexpr int firstCut = 128;

OptionSpec unsignedOption();
LinearBins layout(const MethodInput& input);
Grid gridFor(const MethodInput& input);
Proposal propose(const MethodInput& input, double threshold, int index);

} // namespace calibscope::toolkits::nvidia
