#include "core/methods/method.h"

#include <algorithm>

namespace calibscope {

Proposal proposalFromGroups(GroupScales groups)
{
    Proposal proposal;
    proposal.range = {std::ranges::min(groups.ranges, {}, &Range::min).min,
                      std::ranges::max(groups.ranges, {}, &Range::max).max};
    // An empty group's scale is only a stand-in.
    size_t widest = 0;
    for (size_t i = 1; i < groups.ranges.size(); ++i) {
        if (groups.ranges[i].withZero().width() > groups.ranges[widest].withZero().width())
            widest = i;
    }
    proposal.quantizer = groups.quantizers[widest];
    proposal.groups = std::make_shared<GroupScales>(std::move(groups));
    return proposal;
}

} // namespace calibscope
