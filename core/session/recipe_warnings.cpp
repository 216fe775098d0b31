#include "core/session/recipe_warnings.h"

#include "core/base/text.h"

#include <fmt/core.h>

namespace calibscope {
namespace {

using Warnings = std::vector<Warning>;

/// "a, b and c".
std::string enumerated(std::span<const std::string> parts)
{
    return parts.size() == 1 ? parts[0] : join(parts.first(parts.size() - 1), ", ") + " and " + parts.back();
}

void warnOfDocument(const Session& session, Warnings& warnings)
{
    const Dump& dump = session.dump();
    const Plan& plan = session.plan();
    const KernelRecords& records = dump.kernelRecords;
    std::vector<std::string> needModel;
    std::vector<std::string> needValues;
    const bool unplaced = plan.placement == Placement::Compute && !records.roles;
    if (unplaced)
        needModel.emplace_back("compute placement");
    if (plan.recipe.weights != WeightType::Int8 && !records.roles)
        needModel.emplace_back("the choice of weights");
    std::vector<std::string>& others = session.activations().stored() ? needValues : needModel;
    if (plan.recipe.smoothing.isOn() && !records.weights)
        others.emplace_back("smoothing");
    if (plan.recipe.biasCorrection && !(records.roles && records.axes))
        others.emplace_back("bias correction");

    if (!needModel.empty()) {
        warnings.push_back(
            {"recipe_needs_model",
             {},
             fmt::format("{} does not record what is needed for {}, so {}. Capture it from an ONNX model with "
                         "`python -m calibscope capture`.",
                         dump.title(), enumerated(needModel),
                         unplaced ? "every layer is quantized as it is" : "that has no effect")});
    }
    if (!needValues.empty()) {
        warnings.push_back(
            {"recipe_needs_dump",
             {},
             fmt::format("The scales are made without {}. {}.", enumerated(needValues), needsDumpText("That"))});
    }
}

/// One warning for each part of the recipe and each reason.
void warnOfLayers(const Session& session, Warnings& warnings)
{
    std::map<std::pair<std::string_view, std::string_view>, LayerNames> unmet;
    for (const auto& [name, entry] : session.plan().layers) {
        // Whoever keeps a layer float expects no more of it.
        if (entry.recipe == RecipeChange{} || (entry.scheme && entry.scheme->type == keptFloat))
            continue;
        const LayerRecipe recipe = recipeOf(session.units(), session.graph().find(name).value());
        if (entry.recipe.smoothing.value_or(Smoothing{}).isOn() && !recipe.canSmooth())
            unmet[{"Smoothing", recipe.smoothingObstacle}].push_back(name);
        if (entry.recipe.weights && !recipe.hasWeights())
            unmet[{"The choice of weights", recipe.weightsObstacle}].push_back(name);
        if (entry.recipe.biasCorrection.value_or(false) && !recipe.canCorrectBias())
            unmet[{"Bias correction", recipe.biasObstacle}].push_back(name);
    }
    for (const auto& [cause, layers] : unmet) {
        warnings.push_back({"recipe_not_applied", layers,
                            fmt::format("{} does not apply to {}{}: {}.", cause.first,
                                        layers.size() > 1 ? "any of " : "", listOfNames(layers), cause.second)});
    }
}

} // namespace

std::vector<Warning> recipeWarnings(const Session& session)
{
    Warnings warnings;
    warnOfDocument(session, warnings);
    warnOfLayers(session, warnings);
    return warnings;
}

} // namespace calibscope
