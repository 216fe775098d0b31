// Paddle's post-training quantization with algo="KL".
#include "core/methods/divergence.h"
#include "core/methods/toolkits/common.h"
#include "core/methods/toolkits/toolkits.h"

#include <cmath>

namespace calibscope::toolkits {
namespace {

LinearBins layout(const MethodInput& input)
{
    requireScheme({.name = "Paddle"}, input.scheme);
    return {LinearBins::Numpy64, true, leastMagnitude(input.summary), input.summary.range().peak(),
            input.options.integer("bins")};
}

Proposal choose(const MethodInput& input, const LinearHistogram& histogram)
{
    const Grid grid = gridOf(input.scheme);
    const double width = histogram.edges[1] - histogram.edges[0];
    // Quirk: the histogram starts at the least magnitude, which is never added back.
    const auto thresholdAt = [&](int cut) { return static_cast<float>((cut + 0.5) * width); };
    const auto isEmpty = [&](int bin) { return histogram.counts[static_cast<size_t>(bin)] == 0; };
    const int firstCut = (histogram.bins.count - 1) / 2;

    FoldedDivergence divergence(histogram.counts);
    Divergences tried;
    double best = HUGE_VAL;
    int bestCut = firstCut;
    for (int cut = firstCut; cut < histogram.bins.count; ++cut) {
        if (isEmpty(cut - 1))
            continue;
        const double value = divergence.equalGroups(cut, grid.qmax);
        tried.add(thresholdAt(cut), value);
        if (value < best - FoldedDivergence::noise) {
            best = value;
            bestCut = cut;
        }
    }
    while (tried.values.empty() && bestCut > 0 && isEmpty(bestCut))
        --bestCut;

    const float threshold = thresholdAt(bestCut);
    Proposal proposal{{-threshold, threshold}, {grid, threshold / static_cast<float>(grid.qmax)}};
    if (histogram.bins.low == histogram.bins.high)
        proposal.notes.emplace_back("For constant data Paddle's threshold is about 0.5, whatever the value.");
    else if (histogram.bins.low > 0.01 * histogram.bins.high)
        proposal.notes.emplace_back("Paddle measures its threshold from the least magnitude, not from zero.");
    else if (tried.values.empty())
        proposal.notes.emplace_back("The upper half of Paddle's histogram is empty, so it searches nothing.");
    proposal.index = bestCut;
    proposal.divergences = std::move(tried);
    return proposal;
}

} // namespace

Method klPaddle()
{
    return histogramMethod(
        {.id = "kl-paddle",
         .source = "Paddle",
         .description = "Post-training quantization with algo=KL. It searches the upper half only.",
         .options = {binsOption(2048, 4)},
         .hasCurve = true},
        layout, choose);
}

} // namespace calibscope::toolkits
