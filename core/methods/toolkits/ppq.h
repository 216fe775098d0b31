// The observers of PPQ 0.6.6.
#pragma once

#include "core/methods/toolkits/common.h"

namespace calibscope::toolkits::ppq {

constexpr const char* name = "PPQ";

OptionSpec minScaleOption();
void checkScheme(const Scheme& scheme);

/// Applies `min_scale`, and notes it in the proposal if that changes the scale.
double floorScale(double scale, const Options& options, Proposal& proposal);

/// Its rule from a range to a scale and zero point.
Proposal propose(Range range, const Scheme& scheme, const Options& options);

} // namespace calibscope::toolkits::ppq
