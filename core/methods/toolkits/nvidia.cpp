#include "core/methods/toolkits/nvidia.h"

namespace calibscope::toolkits::nvidia {

OptionSpec unsignedOption()
{
    return {"unsigned", OptionSpec::Boolean, "", 0, 0, "Use the unsigned grid; by default the type decides"};
}

LinearBins layout(const MethodInput& input)
{
    requireScheme({.name = "NVIDIA's calibrator", .unsignedTypes = true}, input.scheme);
    return torchMagnitudes(input);
}

Grid gridFor(const MethodInput& input)
{
    Scheme scheme = input.scheme;
    if (input.options.has("unsigned"))
        scheme.type.family = input.options.boolean("unsigned") ? NumberType::Unsigned : NumberType::Signed;
    return gridOf(scheme);
}

Proposal propose(const MethodInput& input, double threshold, int index)
{
    const Grid grid = gridFor(input);
    Proposal proposal{{grid.qmin < 0 ? 0 - threshold : 0, threshold},
                      {grid, static_cast<float>(threshold) / static_cast<float>(grid.qmax)}};
    if (proposal.quantizer.scale == 0) {
        proposal.quantizer.scale = 1;
        proposal.notes.emplace_back("The threshold is 0, for which NVIDIA's exporter uses a scale of 1.");
    }
    proposal.index = index;
    return proposal;
}

} // namespace calibscope::toolkits::nvidia
