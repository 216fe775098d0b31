// What smoothing and bias correction need to know of each channel along a layer's kernel axis. Sums are kept in
// fixed point, relative to the channel's peak, so that the order of reading changes no bit.
#pragma once

#include "core/summary/channel_walk.h"
#include "core/summary/scan.h"

namespace calibscope {

/// Of each channel's finite values, in some of the samples.
struct ChannelRanges {
    explicit ChannelRanges(size_t channels = 0) : min(channels), max(channels), counts(channels) {}

    std::vector<float> min; ///< Both include zero, as every grid does.
    std::vector<float> max;
    std::vector<uint64_t> counts;

    size_t size() const { return min.size(); }
    float peak(size_t channel) const { return std::max(-min[channel], max[channel]); }
    bool isEmpty() const;
    void merge(const ChannelRanges& other);
};

struct ChannelProfile {
    size_t axis = 0;
    Halving halving; ///< Of the samples that are not excluded, or else of axis 0.
    std::array<ChannelRanges, 2> halves;
    ChannelRanges whole;
    std::vector<double> means; ///< 0 for a channel without values.
    std::vector<double> meanSquares;

    size_t memoryUse() const;
};

/// Two passes. The layer has a kernel axis. Throws Error and Cancelled.
ChannelProfile profileChannels(const Scan& scan);

/// For each half, the values that each channel keeps. They include zero.
using ChannelLimits = std::array<std::vector<Range>, 2>;

/// One pass. For each set of limits, each channel's mean squared clipping error, averaged over the two halves.
std::vector<std::vector<double>> measureClipping(const Scan& scan, const ChannelProfile& profile,
                                                 std::span<const ChannelLimits> limits);

} // namespace calibscope
