// Our own five methods, and the rules that they share.
#pragma once

#include "core/methods/method.h"

namespace calibscope {

Method minmaxMethod();
Method klMethod();
Method percentileMethod();
Method mseMethod();
Method outputMseMethod();

/// Fits the range to the scheme, derives the scale, and notes anything odd about it.
Proposal proposeRange(Range range, const Scheme& scheme);

/// As `proposeRange`, but an empty range gives way to that of min-max.
Proposal proposeOrFallBack(Range range, const MethodInput& input);

/// The range with the least squared error on `judged`, which holds the input's values with any weights.
/// Clipping is judged as if they were larger by the share `headroom`.
Proposal proposeLeastError(const MethodInput& input, const Distribution& judged, double headroom = 0);

Range minmaxRange(const MethodInput& input);
Range cutRange(Range range, double threshold);
Range percentileRange(const MethodInput& input, double percent);
constexpr double defaultPercentile = 99.99;

/// The width of `kl`'s bins: that of the Summary's bins in the octave of `peak`, so that those nest in them.
double klBinWidth(double peak);

} // namespace calibscope
