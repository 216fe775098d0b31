#include "core/methods/method.h"

#include <algorithm>

namespace calibscope {

Proposal proposalFromRegions(RegionScales regions)
{
    Proposal proposal;
    proposal.range = {std::ranges::min(regions.ranges, {}, &Range::min).min,
                      std::ranges::max(regions.ranges, {}, &Range::max).max};
    // An empty region's scale is only a stand-in.
    size_t widest = 0;
    for (size_t i = 1; i < regions.ranges.size(); ++i) {
        if (regions.ranges[i].withZero().width() > regions.ranges[widest].withZero().width())
            widest = i;
    }
    proposal.quantizer = regions.quantizers[widest];
    proposal.regions = std::make_shared<RegionScales>(std::move(regions));
    return proposal;
}

} // namespace calibscope
