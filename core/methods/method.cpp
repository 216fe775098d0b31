#include "core/methods/method.h"

#include <algorithm>

namespace calibscope {

Scheme proposedScheme(const Proposal& proposal, Scheme asked)
{
    const auto isCentred = [](const Quantizer& quantizer) { return quantizer.zeroPoint == 0; };
    asked.type = proposal.quantizer.grid.type;
    asked.symmetric = asked.symmetric && std::ranges::all_of(proposal.quantizers(), isCentred);
    asked.granularity = proposal.granularity();
    if (proposal.dynamic) {
        asked.symmetric = proposal.dynamic->symmetric;
        asked.mxCeil = asked.type.isMx() ? proposal.dynamic->mxCeil : asked.mxCeil;
        asked.powerOfTwo = false;
    }
    return asked;
}

Scheme importedScheme(const Proposal& entry, Scheme asked)
{
    asked.symmetric = entry.quantizer.grid.type.family != NumberType::Unsigned;
    return proposedScheme(entry, std::move(asked));
}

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

Proposal proposeDynamic(Range range, const Scheme& scheme)
{
    return {.range = fitRange(range, scheme),
            .quantizer = {gridOf(scheme)},
            .dynamic = dynamicQuantizerFor(range, scheme)};
}

} // namespace calibscope
