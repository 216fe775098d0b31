// A transformer's few huge channels set the scale for hundreds of ordinary ones.
#include "core/base/numbers.h"
#include "core/findings/diagnosis.h"
#include "core/findings/outlier_tokens.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace calibscope {
namespace {

/// What only outlier tokens reach is their finding. The other tokens' peak lies in some channel, though, and if
/// none peaks there, it is one of those that reach beyond.
void leaveOutTokens(const OutlierTokens& tokens, std::vector<Peak>& channels)
{
    if (tokens.peaks.empty())
        return;
    if (std::ranges::count(channels, tokens.restPeak, &Peak::magnitude) > 0)
        std::erase_if(channels, [&](const Peak& peak) { return peak.magnitude > tokens.restPeak; });
    for (Peak& peak : channels)
        peak.magnitude = std::min(peak.magnitude, tokens.restPeak);
}

} // namespace

void findOutlierChannels(const LayerFacts& layer, Observations& found)
{
    constexpr double leastRatio = 8;
    std::vector<Peak> peaks = nonZeroPeaksOf(layer.summary.extents[AxisRole::Channel]);
    const OutlierTokens tokens = harmfulTokensOf(layer);
    leaveOutTokens(tokens, peaks);
    if (!layer.tensorQuantizer() || !layer.hasChannels() || layer.scheme.type.bits == 16 || peaks.size() < 2)
        return;
    // Measured against a channel that is wide but ordinary, since after a ReLU the median one may be nearly
    // silent.
    const double ordinary = peaks[std::max<size_t>(peaks.size() / 4, 1)].magnitude;
    std::vector<uint64_t> wide;
    for (size_t i = 0; peaks[i].magnitude >= leastRatio * ordinary; ++i)
        wide.push_back(peaks[i].index);
    if (wide.empty())
        return;
    const double ratio = peaks[0].magnitude / medianOf(peaks);
    found.push_back(
        {.weight = ratio,
         .seen = fmt::format("{} {} {}× ({:.0f} bits) wider than the median channel", numbered("Channel", wide),
                             wide.size() == 1 ? "is" : "are up to", formatNumber(ratio, 2), std::log2(ratio)),
         .channels = std::move(wide),
         .culprit = peaks[0].index});
    if (!tokens.peaks.empty()) {
        found.back().severity = Severity::Hint;
        found.back().advice = "outlier tokens set the scale there, so deal with those first";
        found.back().cause = "tokens";
        return;
    }
    adviseOnChannels(layer, layer.smoothingTried ? "" : "move the imbalance into the weights as SmoothQuant does",
                     found.back());
}

} // namespace calibscope
