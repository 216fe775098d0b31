#include "core/methods/toolkits/nvidia.h"
#include "core/methods/toolkits/toolkits.h"

#include <Eigen/Core>

#include <cmath>

namespace calibscope::toolkits {
namespace {

Proposal choose(const MethodInput& input, const LinearHistogram& histogram)
{
    const Eigen::Index bins = histogram.bins.count;
    const Eigen::ArrayXf edges = Eigen::Map<const Eigen::ArrayXd>(histogram.edges.data(), bins + 1).cast<float>();
    const Eigen::ArrayXf centres = (edges.head(bins) + edges.tail(bins)) / 2;
    const Eigen::ArrayXf counts =
        Eigen::Map<const Eigen::Array<uint64_t, Eigen::Dynamic, 1>>(histogram.counts.data(), bins).cast<float>();
    const auto largest = static_cast<float>(nvidia::gridFor(input).qmax);

    Eigen::ArrayXf errors(bins);
    double best = HUGE_VAL;
    int bestIndex = nvidia::firstCut;
    for (int index = nvidia::firstCut; index < bins && !std::isnan(best); ++index) {
        if (centres[index] <= 0x1p-24F) {
            errors = centres.square() * counts;
        } else {
            const float perUnit = largest / centres[index];
            errors = ((centres * perUnit).rint().min(largest) / perUnit - centres).square() * counts;
        }
        // Quirk: a NaN from overflow beats every number.
        if (const double error = errors.cast<double>().sum(); !(error >= best)) {
            best = error;
            bestIndex = index;
        }
    }
    Proposal proposal = nvidia::propose(input, centres[bestIndex], bestIndex);
    if (!std::isfinite(best) || centres[bestIndex] <= 0x1p-24F)
        proposal.notes.emplace_back(
            "At this magnitude NVIDIA's float32 error is meaningless, and so is its choice.");
    return proposal;
}

} // namespace

Method mseNvidia()
{
    return histogramMethod({.id = "mse-nvidia",
                            .source = nvidia::name,
                            .description = "The mse method of pytorch-quantization.",
                            .options = {binsOption(2048, nvidia::firstCut + 1), nvidia::unsignedOption()}},
                           nvidia::layout, choose);
}

} // namespace calibscope::toolkits
