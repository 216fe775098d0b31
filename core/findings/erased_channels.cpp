// Scores in 0..1 beside boxes in 0..640 keep two levels under every method, while SQNR reads 51 dB.
#include "core/base/numbers.h"
#include "core/findings/diagnosis.h"

#include <fmt/core.h>

namespace calibscope {

void findErasedChannels(const LayerFacts& layer, Observations& found)
{
    const AxisExtents& channels = layer.summary.extents[AxisRole::Channel];
    const Quantizer* quantizer = layer.tensorQuantizer();
    if (!quantizer || quantizer->grid.steps() < 7 || channels.size() < 2 ||
        layer.summary.count < 8 * channels.length)
        return;
    // Weight decay leaves some channels this far below the rest. They are dead in the float model too.
    const double leastLiveWidth = 1e-6 * layer.summary.range().peak();
    std::vector<uint64_t> erased;
    size_t live = 0;
    for (size_t i = 0; i < channels.size(); ++i) {
        if (!channels.hasValues(i) || channels.range(i).width() <= leastLiveWidth)
            continue;
        ++live;
        if (quantizer->levelsWithin(channels.range(i)) <= 2)
            erased.push_back(uint64_t{i} << channels.runShift);
    }
    if (erased.empty())
        return;
    const double share = static_cast<double>(erased.size()) / static_cast<double>(live);
    found.push_back({.severity = share >= 0.2    ? Severity::Serious
                                 : share >= 0.05 ? Severity::Warning
                                                 : Severity::Hint,
                     .weight = share,
                     .seen = fmt::format("{} of {} live channels ({}) {} two levels or fewer at a step of {}",
                                         erased.size(), live, numbered("channel", erased),
                                         erased.size() == 1 ? "keeps" : "keep", formatNumber(quantizer->scale, 3)),
                     .advice = "use 16 bits, or split the tensor so that small channels get a scale of their own",
                     .remedy = widenTo16Bits(layer.scheme),
                     .channels = std::move(erased)});
}

} // namespace calibscope
