// The observers of PyTorch 2.12, torch.ao.quantization.
#pragma once

#include "core/methods/toolkits/common.h"

namespace calibscope::toolkits::pytorch {

constexpr const char* name = "PyTorch";

void checkScheme(const Scheme& scheme);

/// Its rule from a range to a scale and zero point.
Proposal propose(Range range, const Scheme& scheme);

} // namespace calibscope::toolkits::pytorch
