#include "core/methods/divergence.h"
#include "core/methods/toolkits/nvidia.h"
#include "core/methods/toolkits/toolkits.h"

#include <cmath>

namespace calibscope::toolkits {
namespace {

Proposal choose(const MethodInput& input, const LinearHistogram& histogram)
{
    std::vector<uint64_t> counts = histogram.counts;
    counts[0] = counts[1]; // Removes the spike at zero.
    FoldedDivergence divergence(counts);
    const int groups = nvidia::gridFor(input).qmax + 1;

    Divergences tried;
    double best = HUGE_VAL;
    int bestCut = 0;
    int lastEmptyCut = 0;
    for (int cut = nvidia::firstCut; cut <= histogram.bins.count; ++cut) {
        if (divergence.countBelow(cut) == 0) {
            lastEmptyCut = cut;
            continue;
        }
        const double value = divergence.evenGroups(cut, groups);
        tried.add(histogram.edges[static_cast<size_t>(cut)], value);
        if (value <= best + FoldedDivergence::noise) {
            best = std::min(best, value);
            bestCut = cut;
        }
    }
    const int cut = lastEmptyCut > 0 ? lastEmptyCut : bestCut;
    Proposal proposal = nvidia::propose(input, histogram.edges[static_cast<size_t>(cut)], cut);
    if (lastEmptyCut > 0) {
        proposal.notes.emplace_back("The bins below this threshold are empty. NVIDIA's divergence is NaN there, "
                                    "and NaN wins its search.");
    }
    proposal.divergences = std::move(tried);
    return proposal;
}

} // namespace

Method klNvidia()
{
    return histogramMethod({.id = "kl-nvidia",
                            .source = nvidia::name,
                            .description = "The entropy method of pytorch-quantization and Model Optimizer.",
                            .options = {binsOption(2048, nvidia::firstCut), nvidia::unsignedOption()},
                            .hasCurve = true},
                           nvidia::layout, choose);
}

} // namespace calibscope::toolkits
