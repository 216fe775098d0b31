#include "core/methods/toolkits/ppq.h"
#include "core/methods/toolkits/toolkits.h"

#include <algorithm>

namespace calibscope::toolkits {
namespace {

/// A grid laid over the bins: levels `step` bins apart, from `start` to `end`.
struct Lattice {
    int start;
    int step;
    int end;
};

double squaredError(std::span<const uint64_t> counts, Lattice lattice)
{
    double error = 0;
    int past = 0; // Bins since the last level.
    for (int j = 0; j < static_cast<int>(counts.size()); ++j) {
        double distance = 0;
        if (j < lattice.start) {
            distance = lattice.start - j - 0.5;
        } else if (j > lattice.end) {
            distance = j - lattice.end + 0.5;
        } else {
            const int ahead = lattice.step - 1 - past;
            distance = past == ahead ? past + 0.25 : std::min(past, ahead) + 0.5;
            past = ahead == 0 ? 0 : past + 1;
        }
        error += static_cast<double>(counts[static_cast<size_t>(j)]) * distance * distance;
    }
    return error;
}

LinearBins layout(const MethodInput& input)
{
    ppq::checkScheme(input.scheme);
    if (input.scheme.symmetric)
        return torchMagnitudes(input);
    const Range range = input.summary.range();
    return {LinearBins::Torch, false, range.min, range.max, input.options.integer("bins")};
}

Proposal choose(const MethodInput& input, const LinearHistogram& histogram)
{
    const int bins = histogram.bins.count;
    const double low = histogram.bins.low;
    const double width = (histogram.bins.high - low) / bins;
    const bool symmetric = input.scheme.symmetric;
    // Quirk: when symmetric, all levels are spent on one sign.
    const int levels = gridOf(input.scheme).steps() + 1;

    Lattice best{0, bins / levels + 1, levels * (bins / levels + 1)};
    double leastError = squaredError(histogram.counts, best);
    for (int start = 0; start < (symmetric ? 1 : bins) && start * width + low <= 0; start += 8) {
        for (int step = 1; step <= bins / levels && start + levels * step <= bins + levels; ++step) {
            const Lattice lattice{start, step, start + levels * step};
            if (const double error = squaredError(histogram.counts, lattice); error < leastError) {
                leastError = error;
                best = lattice;
            }
        }
    }
    const double high = best.end * width + low;
    Proposal proposal =
        ppq::propose({symmetric ? 0 - high : best.start * width + low, high}, input.scheme, input.options);
    if (best.end > bins && width > 0)
        proposal.notes.emplace_back("PPQ's steps are whole bins, so this range reaches beyond the data.");
    proposal.index = best.end;
    proposal.indexLow = best.start;
    return proposal;
}

} // namespace

Method msePpq()
{
    return histogramMethod({.id = "mse-ppq",
                            .source = ppq::name,
                            .description = "The mse observer. Symmetric at 8 bits it tries nine thresholds.",
                            .options = {binsOption(2048, 2), ppq::minScaleOption()}},
                           layout, choose);
}

} // namespace calibscope::toolkits
