#include "core/quant/recipe.h"

#include "core/base/error.h"
#include "core/base/numbers.h"

#include <fmt/core.h>

namespace calibscope {

Recipe RecipeChange::appliedTo(const Recipe& recipe) const
{
    return {smoothing.value_or(recipe.smoothing), weights.value_or(recipe.weights),
            biasCorrection.value_or(recipe.biasCorrection)};
}

Placement parsePlacement(std::string_view text)
{
    for (const Placement placement : {Placement::All, Placement::Compute}) {
        if (nameOf(placement) == text)
            return placement;
    }
    throw UsageError(fmt::format("There is no placement '{}'. Use all or compute.", text));
}

Smoothing parseSmoothing(std::string_view text)
{
    if (text == "off" || text == "auto")
        return {text == "off" ? Smoothing::Off : Smoothing::Auto};
    const auto alpha = parseTypedNumber(text);
    if (!alpha || *alpha < 0 || *alpha > 1)
        throw UsageError(fmt::format("Smoothing is off, auto or an alpha from 0 to 1, not '{}'.", text));
    return {Smoothing::Fixed, *alpha};
}

WeightType parseWeightType(std::string_view text)
{
    for (const WeightType type : weightTypes) {
        if (nameOf(type) == text)
            return type;
    }
    throw UsageError(fmt::format("Weights are int8, int8-full or float, not '{}'.", text));
}

std::string_view nameOf(Placement placement)
{
    return placement == Placement::All ? "all" : "compute";
}

std::string nameOf(Smoothing smoothing)
{
    if (smoothing.mode == Smoothing::Fixed)
        return fmt::format("{}", smoothing.alpha);
    return smoothing.isOn() ? "auto" : "off";
}

std::string_view nameOf(WeightType type)
{
    return type == WeightType::Int8 ? "int8" : type == WeightType::Int8Full ? "int8-full" : "float";
}

} // namespace calibscope
