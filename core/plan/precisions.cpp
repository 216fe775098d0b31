#include "core/plan/precisions.h"

namespace calibscope {
namespace {

constexpr std::array<Precision, 7> all{{
    {"int8", "static int8", "--type int8", {}},
    {"int8-smoothed", "smoothed int8", "--type int8 --smooth auto", {}, false, true},
    {"int8-per-token", "per-token int8", "--type int8 --dynamic", {}, true},
    {"fp8", "static fp8", "--type fp8-e4m3", {NumberType::E4M3, 8}},
    {"mxfp8", "MXFP8", "--type mxfp8", {NumberType::MxFp8, 8}},
    {"mxfp4", "MXFP4", "--type mxfp4", {NumberType::MxFp4, 4}},
    {"nvfp4", "NVFP4", "--type nvfp4", {NumberType::NvFp4, 4}},
}};

Scheme schemeOf(const Precision& precision, const Scheme& document)
{
    const bool keepsType = precision.type.isInteger() && document.type.isInteger() && document.type.bits == 8;
    const SchemeChange change{.type = keepsType ? document.type : precision.type,
                              .granularity = Granularity{.perToken = precision.perToken}};
    return change.appliedTo(document);
}

Smoothing smoothingOf(const Precision& precision, const Recipe& document)
{
    return !precision.smoothed         ? Smoothing{}
           : document.smoothing.isOn() ? document.smoothing
                                       : Smoothing{Smoothing::Auto};
}

/// A range, a file or a toolkit's method is for one precision.
bool servesAll(const std::string& label, const Proposers& proposers)
{
    const auto method = proposers.find(label).method();
    return method && method->source.empty() && !method->hasCurve;
}

} // namespace

std::span<const Precision> precisions()
{
    return all;
}

void setPrecision(PlanEditor& editor, Layers layers, const Precision& precision)
{
    const Plan& plan = editor.plan();
    const Scheme scheme = schemeOf(precision, plan.scheme);
    std::vector<std::pair<LayerId, Scheme>> schemes;
    std::vector<LayerId> unserved;
    for (const Units units = editor.units(); const LayerId layer : layers) {
        schemes.emplace_back(layer, scheme);
        if (!servesAll(units.unitOf(layer).choice.label, editor.proposers()))
            unserved.push_back(layer);
    }
    editor.choose(unserved, plan.method.empty() || servesAll(plan.method, editor.proposers())
                                ? ""
                                : defaultMethodFor(scheme));
    editor.setSchemes(schemes);
    editor.changeRecipe(layers, {.smoothing = smoothingOf(precision, plan.recipe)});
}

void setPrecision(PlanEditor& editor, const Precision& precision)
{
    Plan& plan = editor.plan();
    plan.clearPlanned();
    plan.scheme = schemeOf(precision, plan.scheme);
    plan.recipe.smoothing = smoothingOf(precision, plan.recipe);
    if (!servesAll(plan.method, editor.proposers()))
        plan.method.clear();
    plan.changeEntries([&](LayerPlan& layer) {
        if (layer.scheme && layer.scheme->type != keptFloat)
            layer.scheme.reset();
        if (!servesAll(layer.method, editor.proposers()))
            layer.method.clear();
        layer.recipe.smoothing.reset();
    });
}

} // namespace calibscope
