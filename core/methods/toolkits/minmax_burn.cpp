// Burn 0.22's min-max calibration, and the affine int8 mode that it had until April 2025.
#include "core/methods/toolkits/common.h"
#include "core/methods/toolkits/toolkits.h"

#include <cmath>

namespace calibscope::toolkits {
namespace {

Proposal proposeAffine(Range range, const Scheme& scheme)
{
    if (scheme.type.bits != 8)
        refuse("Burn's former affine mode had int8 only");
    const float low = toFloat(range.withZero().min);
    const float scale = (toFloat(range.withZero().max) - low) / 255;
    if (scale == 0)
        refuse("Burn's affine mode panics on an empty range");
    return {range,
            {gridOf(scheme), scale, toZeroPoint(std::trunc(-128 - low / scale)), Rounding::HalfAwayAfterZeroPoint},
            {"Burn dropped this affine mode in April 2025. It truncated the zero point."}};
}

Proposal propose(Range range, const Scheme& scheme, const Options&)
{
    requireScheme({.name = "Burn", .asymmetric = true, .float8 = true, .widths = {2, 4, 8}}, scheme);
    if (!scheme.symmetric)
        return proposeAffine(range, scheme);
    const Grid grid = gridOf(scheme);
    const float scale = 2 * toFloat(range.withZero().peak()) / static_cast<float>(grid.steps());
    Proposal proposal{range, {grid, scale == 0 ? 0.1F : scale, 0, Rounding::HalfAwayFromZero}};
    if (scale == 0)
        proposal.notes.emplace_back("The range is empty, for which Burn quantizes with a scale of 0.1.");
    return proposal;
}

} // namespace

Method minmaxBurn()
{
    return {.id = "minmax-burn",
            .source = "Burn",
            .description = "Calibration::MinMax, per tensor or per block. It rounds halves away from zero.",
            .fromRange = propose};
}

} // namespace calibscope::toolkits
