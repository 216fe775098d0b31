#include "core/methods/toolkits/pytorch.h"
#include "core/methods/toolkits/toolkits.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace calibscope::toolkits {

void pytorch::checkScheme(const Scheme& scheme)
{
    requireScheme({.name = "PyTorch's observer", .asymmetric = true, .unsignedTypes = true}, scheme);
}

Proposal pytorch::propose(Range range, const Scheme& scheme)
{
    checkScheme(scheme);
    const Grid grid = gridOf(scheme);
    const float low = toFloat(range.withZero().min);
    const float high = toFloat(range.withZero().max);
    const auto steps = static_cast<float>(grid.steps());
    const float scale = scheme.symmetric ? std::max(-low, high) / (steps / 2) : (high - low) / steps;

    Proposal proposal{range, {grid, std::max(scale, FLT_EPSILON)}};
    if (scale < FLT_EPSILON)
        proposal.notes.emplace_back("PyTorch's floor of 1.2e-7 on the scale is reached.");
    int& zeroPoint = proposal.quantizer.zeroPoint;
    if (!scheme.symmetric) {
        const double steppedLow = std::rint(low / proposal.quantizer.scale);
        zeroPoint = std::clamp(toZeroPoint(grid.qmin - steppedLow), grid.qmin, grid.qmax);
    } else if (grid.qmin == 0) {
        // The middle code: rounded up on the grid of a whole type, down on one given by quant_min and quant_max.
        zeroPoint = (grid.qmax + (scheme.type.bits % 8 == 0 ? 1 : 0)) / 2;
    }
    return proposal;
}

Method minmaxPyTorch()
{
    return {.id = "minmax-pytorch",
            .source = pytorch::name,
            .description = "MinMaxObserver.",
            .fromRange = [](Range range, const Scheme& scheme, const Options&) {
                return pytorch::propose(range, scheme);
            }};
}

} // namespace calibscope::toolkits
