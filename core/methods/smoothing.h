// SmoothQuant's factors, with an alpha for each layer. docs/recipe.md has the formulas.
#pragma once

#include "core/quant/factors.h"
#include "core/quant/recipe.h"
#include "core/summary/channel_profile.h"
#include "core/tensors/weights.h"

namespace calibscope {

/// All that decides a layer's factors, beside its values and weights.
struct SmoothingGoal {
    Recipe recipe;
    Scheme scheme;

    bool operator==(const SmoothingGoal&) const = default;
};

/// Empty if the layer has only zeros, or if alpha is to be chosen and none helps. Choosing reads the layer once.
Factors smoothingFactors(const Scan& scan, const ChannelProfile& profile, const WeightProfile& weights,
                         const SmoothingGoal& goal);

} // namespace calibscope
