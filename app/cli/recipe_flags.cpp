#include "app/cli/recipe_flags.h"

#include <fmt/core.h>

namespace calibscope::cli {
namespace {

bool parseSwitch(std::string_view text)
{
    if (text != "on" && text != "off")
        throw UsageError(fmt::format("Bias correction is on or off, not '{}'.", text));
    return text == "on";
}

struct RecipeFlags {
    RecipeChange document;
    std::vector<LayerRecipeFlag> layers;

    template <typename Value>
    void read(std::string_view flag, std::span<const std::string> texts, std::optional<Value> RecipeChange::*part,
              Value (*parse)(std::string_view))
    {
        for (const std::string& text : texts) {
            const size_t equals = text.rfind('=');
            if (equals == std::string::npos)
                document.*part = parse(text);
            else
                layers.emplace_back(LayerRecipeFlag{flag, text.substr(0, equals)}).change.*part =
                    parse(text.substr(equals + 1));
        }
    }
};

RecipeFlags parseFlags(const Arguments& arguments)
{
    RecipeFlags flags;
    flags.read("--smooth", arguments.smooth, &RecipeChange::smoothing, parseSmoothing);
    flags.read("--weights", arguments.weights, &RecipeChange::weights, parseWeightType);
    flags.read("--bias-correction", arguments.biasCorrection, &RecipeChange::biasCorrection, parseSwitch);
    return flags;
}

} // namespace

void checkRecipeFlags(const Arguments& arguments)
{
    parseFlags(arguments);
    if (arguments.placement)
        parsePlacement(*arguments.placement);
}

void applyDocumentRecipe(const Arguments& arguments, const Dump& dump, Plan& plan)
{
    if (arguments.target)
        plan.setTarget(findTarget(*arguments.target), dump.hasImportance);
    if (arguments.placement)
        plan.placement = parsePlacement(*arguments.placement);
    plan.recipe = parseFlags(arguments).document.appliedTo(plan.recipe);
}

std::vector<LayerRecipeFlag> layerRecipeFlags(const Arguments& arguments)
{
    return parseFlags(arguments).layers;
}

LayerNames exemptFromRecipeFlags(const Arguments& arguments, const Plan& plan)
{
    const RecipeChange change = parseFlags(arguments).document;
    const Recipe document = change.appliedTo(plan.recipe);
    LayerNames exempt;
    for (const auto& [name, entry] : plan.layers) {
        if (const Recipe own = entry.recipe.appliedTo(document); change.appliedTo(own) != own)
            exempt.push_back(name);
    }
    return exempt;
}

} // namespace calibscope::cli
