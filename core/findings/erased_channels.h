#pragma once

#include "core/summary/summary.h"

namespace calibscope {

/// Which channels one scale for the whole tensor erases: those that vary, and yet keep two levels or fewer. The
/// finding and the plot both ask here.
class ErasedChannels {
public:
    ErasedChannels(const Summary& summary, const Quantizer& quantizer);

    /// Both take a record of the Summary's channel extents.
    bool isLive(size_t record) const;
    bool contains(size_t record) const;

private:
    const AxisExtents& m_channels;
    const Quantizer& m_quantizer;
    double m_leastLiveWidth;
    bool m_canTell;
};

} // namespace calibscope
