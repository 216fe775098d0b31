// One unnormalised input stretches the first layers' ranges while their SQNR still reads well.
#include "core/base/numbers.h"
#include "core/findings/diagnosis.h"
#include "core/summary/axis_analysis.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace calibscope {

void findOutlierSamples(const LayerFacts& layer, Observations& found)
{
    // Clean photographs and sentences stay within about 3 times the median.
    constexpr double leastRatio = 5;
    constexpr size_t mostReported = 16;
    const std::vector<Peak> peaks = peaksOf(layer.summary.extents[AxisRole::Sample]);
    // With few values to a sample, peaks scatter widely by chance.
    if (peaks.size() < 3 || medianOf(peaks) == 0 ||
        layer.summary.count < 4 * layer.summary.extents[AxisRole::Sample].length)
        return;
    const double median = medianOf(peaks);
    const auto isOutlier = [&](const Peak& peak) { return peak.magnitude >= leastRatio * median; };
    const auto count = static_cast<size_t>(std::ranges::count_if(peaks, isOutlier));
    // Outliers stand clear of the rest. Otherwise this is just a layer that responds to some inputs more.
    bool standClear = false;
    for (size_t rest = count; rest > 0 && 2 * rest < peaks.size(); ++rest)
        standClear = standClear || peaks[rest - 1].magnitude >= 1.5 * peaks[rest].magnitude;
    if (!standClear)
        return;

    const uint64_t run = uint64_t{1} << layer.summary.extents[AxisRole::Sample].runShift;
    for (const Peak& peak : std::span(peaks).first(std::min(count, mostReported))) {
        // Pooled records know only the run, but the extremes know the very sample.
        uint64_t sample = peak.index;
        bool known = run == 1;
        for (const SignedPart* part : {&layer.summary.negative, &layer.summary.positive}) {
            for (const Extreme& extreme : part->extremes) {
                if (!known && extreme.at[AxisRole::Sample] - peak.index < run &&
                    std::abs(extreme.value) == peak.magnitude) {
                    sample = extreme.at[AxisRole::Sample];
                    known = true;
                }
            }
        }
        if (!known)
            continue;
        const double ratio = peak.magnitude / median;
        found.push_back({.severity = Severity::Serious,
                         .weight = ratio,
                         .seen = fmt::format("Sample {} peaks {}× higher than the median sample", sample,
                                             formatNumber(ratio, 2)),
                         .advice = "check that input, and exclude it if it is faulty",
                         .remedy = {.title = fmt::format("Exclude sample {}", sample), .excludeSamples = {sample}},
                         .samples = {sample},
                         .cause = std::to_string(sample)});
    }
}

} // namespace calibscope
