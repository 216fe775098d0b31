// What the per-sample and per-channel records say.
#pragma once

#include "core/summary/summary.h"

#include <optional>

namespace calibscope {

struct Peak {
    uint64_t index; ///< The first, where records are pooled.
    double magnitude;
};

/// The largest magnitude of each record that saw a value, largest first.
std::vector<Peak> peaksOf(const AxisExtents& extents);
/// Without those of dead channels, or of padding that is stored as zeros.
std::vector<Peak> nonZeroPeaksOf(const AxisExtents& extents);

/// `peaks` is sorted and not empty.
inline double medianOf(const std::vector<Peak>& peaks)
{
    return peaks[peaks.size() / 2].magnitude;
}

/// How far the layer's peak has settled after each sample in turn, as a share of its final value.
std::vector<double> settlingCurve(const AxisExtents& samples);

/// The mean peak of a set that takes each record with even odds. `peaks` is sorted.
double expectedPeakOfHalf(const std::vector<Peak>& peaks);

/// The SQNR in dB that min-max scales per channel would gain over one per tensor, taking rounding error to be
/// even within a step. Empty without channels, or for a type whose steps are uneven.
std::optional<double> perChannelGainDb(const Summary& summary, const Scheme& scheme);

/// The records that reach beyond `kept`, furthest first.
std::vector<Peak> reachingBeyond(const AxisExtents& extents, Range kept);

} // namespace calibscope
