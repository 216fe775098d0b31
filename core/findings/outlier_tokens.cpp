// A language model's massive activations lie in a few channels of the first token, or of a delimiter. The model
// needs them, and one static scale that holds them leaves every other token a few levels.
#include "core/findings/outlier_tokens.h"

#include "core/base/numbers.h"
#include "core/findings/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>

namespace calibscope {

OutlierTokens::OutlierTokens(const AxisExtents& tokens)
{
    constexpr double leastRatio = 8;
    std::vector<Peak> all = nonZeroPeaksOf(tokens);
    if (all.size() < 4)
        return;
    median = medianOf(all);
    const auto rest =
        std::ranges::find_if(all, [&](const Peak& peak) { return peak.magnitude < leastRatio * median; });
    restPeak = rest->magnitude;
    // A long tail is no handful of tokens.
    if (all.front().magnitude >= 2 * restPeak)
        peaks.assign(all.begin(), rest);
}

OutlierTokens harmfulTokensOf(const LayerFacts& layer)
{
    // A float8 grid has the same relative step over a range of 30,000 to 1.
    const bool hasFewLevels =
        layer.tensorQuantizer() && layer.scheme.type.isInteger() && layer.scheme.type.bits < 16;
    OutlierTokens outliers(layer.summary.extents[AxisRole::Token]);
    // What most samples lack is a matter of those that have it, which may be faulty.
    const std::vector<Peak> samples = peaksOf(layer.summary.extents[AxisRole::Sample]);
    const bool isUsual = samples.size() < 3 || samples[(samples.size() - 1) / 2].magnitude > outliers.restPeak;
    if (!hasFewLevels || !isUsual || layer.summary.masked > 0)
        outliers.peaks.clear();
    return outliers;
}

void findOutlierTokens(const LayerFacts& layer, Observations& found)
{
    const OutlierTokens outliers = harmfulTokensOf(layer);
    if (outliers.peaks.empty())
        return;
    Observation observation{.severity = outliers.ratio() >= 16 ? Severity::Serious : Severity::Warning,
                            .weight = outliers.ratio()};
    std::vector<Extreme> extremes;
    std::ranges::merge(layer.summary.negative.extremes, layer.summary.positive.extremes,
                       std::back_inserter(extremes), isMoreExtreme);
    const int runShift = layer.summary.extents[AxisRole::Token].runShift;
    for (const Peak& peak : outliers.peaks) {
        // Pooled records know only the run, but the extremes know the very position.
        const auto exact = std::ranges::find(extremes, peak.index >> runShift, [&](const Extreme& extreme) {
            return extreme.at[AxisRole::Token] >> runShift;
        });
        observation.tokens.push_back(exact != extremes.end() ? exact->at[AxisRole::Token] : peak.index);
    }
    for (const Extreme& extreme : extremes) {
        const uint64_t channel = extreme.at[AxisRole::Channel];
        if (layer.info.axes[AxisRole::Channel] && layer.hasChannels() &&
            std::abs(extreme.value) >= outliers.peaks[0].magnitude / 4 &&
            std::abs(extreme.value) > outliers.restPeak && std::ranges::count(observation.channels, channel) == 0)
            observation.channels.push_back(channel);
    }
    if (!observation.channels.empty())
        observation.culprit = observation.channels.front();
    const bool isOne = observation.tokens.size() == 1;
    observation.seen = fmt::format("{} {} {}× larger than the median token", numbered("Token", observation.tokens),
                                   isOne ? "is" : "are up to", formatNumber(outliers.ratio(), 2));
    if (!observation.channels.empty() && observation.channels.size() <= 4)
        observation.seen += fmt::format(" ({})", numbered("channel", observation.channels));
    adviseOnTokens(layer, observation);
    found.push_back(std::move(observation));
}

} // namespace calibscope
