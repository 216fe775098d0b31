// What the recipe means for one layer: which of its parts apply there, and why not.
#pragma once

#include "core/methods/smoothing.h"
#include "core/plan/units.h"

namespace calibscope {

/// None, factors that are still to be found, or those of an imported entry.
using SliceSmoothing = std::variant<std::monostate, SmoothingGoal, Factors>;

struct LayerRecipe {
    Recipe asked; ///< The layer's own choices, and else the document's.

    /// Why that part cannot apply, as a clause. Empty if it can.
    std::string_view smoothingObstacle;
    std::string_view weightsObstacle;
    std::string_view biasObstacle;

    SliceSmoothing smoothing;

    bool canSmooth() const { return smoothingObstacle.empty(); }
    bool hasWeights() const { return weightsObstacle.empty(); }
    bool canCorrectBias() const { return biasObstacle.empty(); }
};

/// A copy has that of its original.
LayerRecipe recipeOf(const Units& units, LayerId layer);

} // namespace calibscope
