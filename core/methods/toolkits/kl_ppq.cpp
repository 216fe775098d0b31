#include "core/methods/divergence.h"
#include "core/methods/toolkits/ppq.h"
#include "core/methods/toolkits/toolkits.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace calibscope::toolkits {
namespace {

int groupsFor(const Scheme& scheme)
{
    return 1 << (scheme.type.bits - 1);
}

LinearBins layout(const MethodInput& input)
{
    requireScheme({.name = "PPQ's KL method", .unsignedTypes = true, .powerOfTwo = true}, input.scheme);
    if (input.options.integer("bins") % groupsFor(input.scheme) != 0)
        refuse(fmt::format("PPQ's KL method needs a number of bins that {} divides", groupsFor(input.scheme)));
    return torchMagnitudes(input);
}

Proposal choose(const MethodInput& input, const LinearHistogram& histogram)
{
    const int bins = histogram.bins.count;
    const int groups = groupsFor(input.scheme);
    const double width = histogram.bins.high / bins;
    // Removes the spike at zero.
    const auto cleared = static_cast<int>(0.002 * bins);
    std::vector<uint64_t> counts = histogram.counts;
    *std::fill_n(counts.begin(), cleared, 0) = 1;

    Proposal proposal;
    FoldedDivergence divergence(counts);
    double best = HUGE_VAL;
    int bestCut = groups;
    for (int cut = groups; cut <= bins && groups > cleared; cut += groups) {
        // PPQ adds 1e-30 to each probability, so its divergence is never infinite.
        const double value = divergence.evenGroups(cut, groups, 1e-30 * divergence.countBelow(cut));
        proposal.divergences.add(cut * width, value);
        if (value < best - FoldedDivergence::noise) {
            best = value;
            bestCut = cut;
        }
    }
    if (groups <= cleared)
        proposal.notes.emplace_back("At this bit width PPQ's first candidate is NaN and wins, whatever the data.");

    const double threshold = bestCut * width;
    const double scale = ppq::floorScale(threshold / groups, input.options, proposal);
    proposal.range = {0 - threshold, threshold};
    // Quirk: the nearest power of two, where PPQ's other methods round up.
    proposal.quantizer = {
        gridOf(input.scheme),
        toFloat(input.scheme.powerOfTwo ? std::exp2(std::floor(std::log2(scale) + 0.5)) : scale)};
    proposal.index = bestCut;
    return proposal;
}

} // namespace

Method klPpq()
{
    return histogramMethod({.id = "kl-ppq",
                            .source = ppq::name,
                            .description = "The kl observer. At 8 bits it tries 32 thresholds.",
                            .options = {binsOption(4096, 2), ppq::minScaleOption()},
                            .hasCurve = true},
                           layout, choose);
}

} // namespace calibscope::toolkits
