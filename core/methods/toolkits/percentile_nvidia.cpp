#include "core/methods/toolkits/nvidia.h"
#include "core/methods/toolkits/toolkits.h"

namespace calibscope::toolkits {
namespace {

Proposal choose(const MethodInput& input, const LinearHistogram& histogram)
{
    // Quirk: the bin's lower edge, which is 0 when one outlier has pushed the rest into the first bin.
    const int index = cumulativeIndex(histogram, input.options.number("percentile") / 100);
    return nvidia::propose(input, histogram.edges[static_cast<size_t>(index)], index);
}

} // namespace

Method percentileNvidia()
{
    return histogramMethod({.id = "percentile-nvidia",
                            .source = nvidia::name,
                            .description = "The percentile method of pytorch-quantization and Model Optimizer.",
                            .options = {percentileOption("99.99"), binsOption(2048, 2), nvidia::unsignedOption()}},
                           nvidia::layout, choose);
}

} // namespace calibscope::toolkits
