#include "core/plan/layer_recipe.h"

namespace calibscope {
namespace {

constexpr std::string_view staysFloat = "it stays float";
constexpr std::string_view noProduct =
    "it is not the input of a convolution or matrix product with constant weights";

std::string_view smoothingObstacle(const Graph& graph, LayerId layer, const ScaleUnit& unit)
{
    const KernelUse& kernel = graph.kernelOf(layer);
    if (unit.scheme.type == keptFloat)
        return staysFloat;
    if (!kernel.hasWeights)
        return "the dump has no weights for it";
    if (unit.choice.file())
        return "its scale is imported, so the file sets its smoothing";
    if (unit.scheme.isCalibrated() &&
        std::ranges::any_of(unit.appliesTo, [&](LayerId other) { return graph.originalOf(other) != layer; }))
        return "it shares its scale with other layers";
    return unit.scheme.hasOneScale() || unit.scheme.isDynamic() ? "" : "it has more than one scale";
}

std::string_view weightsObstacle(const KernelUse& kernel, const ScaleUnit& unit)
{
    if (kernel.role == KernelRole::Table)
        return "";
    if (kernel.role != KernelRole::Input)
        return noProduct;
    return unit.scheme.type == keptFloat ? staysFloat : "";
}

std::string_view biasObstacle(const KernelUse& kernel, const ScaleUnit& unit)
{
    if (kernel.role != KernelRole::Input)
        return noProduct;
    if (unit.scheme.type == keptFloat)
        return staysFloat;
    return kernel.axis ? "" : "computing its channel means needs a kernel_axis and the full dump";
}

/// Only choosing alpha looks at the rest, so a fixed one keeps its factors through other edits.
SmoothingGoal goalFor(const LayerRecipe& recipe, const Scheme& scheme)
{
    const Recipe& asked = recipe.asked;
    if (asked.smoothing.mode == Smoothing::Fixed)
        return {{asked.smoothing}};
    return {{asked.smoothing,
             asked.weights == WeightType::Float && recipe.hasWeights() ? asked.weights : WeightType::Int8,
             asked.biasCorrection && recipe.canCorrectBias()},
            scheme};
}

/// Empty unless the layer's own entry has factors that fit it.
Factors importedFactors(const Graph& graph, LayerId layer, const ScaleUnit& unit)
{
    const std::optional<size_t> axis = graph.kernelOf(layer).axis;
    if (!axis || !unit.choice.file() || unit.scheme.type == keptFloat)
        return {};
    Factors factors = unit.choice.file()->findEntry(graph.nameOf(layer), unit.scheme).value_or(Proposal{}).factors;
    factors.axis = *axis;
    return factors.values().size() == graph.kernelLengthOf(layer) ? factors : Factors{};
}

} // namespace

LayerRecipe recipeOf(const Units& units, LayerId layer)
{
    const Graph& graph = units.graph();
    const LayerId original = graph.originalOf(layer);
    const KernelUse& kernel = graph.kernelOf(original);
    const ScaleUnit unit = units.unitOf(original);
    LayerRecipe recipe{units.plan().entryOf(graph.nameOf(original)).recipe.appliedTo(units.plan().recipe),
                       smoothingObstacle(graph, original, unit), weightsObstacle(kernel, unit),
                       biasObstacle(kernel, unit)};
    const ImportedScales* file = unit.choice.file();
    const bool hasOwnEntry = file && file->byLayer.contains(graph.nameOf(layer));
    if (const Factors imported = importedFactors(graph, hasOwnEntry ? layer : original, unit))
        recipe.smoothing = imported;
    else if (recipe.canSmooth() && recipe.asked.smoothing.isOn())
        recipe.smoothing = goalFor(recipe, unit.scheme);
    return recipe;
}

} // namespace calibscope
