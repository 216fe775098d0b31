#include "core/plan/adaptation.h"

#include "core/base/text.h"
#include "core/plan/editor.h"
#include "core/plan/layer_recipe.h"

#include <fmt/core.h>

#include <algorithm>

namespace calibscope {
namespace {

void dropAbsentLayers(Plan& plan, const Graph& graph, Losses& losses)
{
    std::set<std::string> gone;
    const auto check = [&](const std::string& name) {
        if (!graph.find(name))
            gone.insert(name);
    };
    for (const auto& [name, entry] : plan.layers)
        check(name);
    for (const LayerNames& group : plan.groups)
        std::ranges::for_each(group, check);
    for (const std::string& name : gone) {
        plan.layers.erase(name);
        losses.push_back("the choices for layer " + name);
    }
    plan.removeFromGroups({gone.begin(), gone.end()});
}

void replaceTiedMembers(PlanEditor editor, Losses& losses)
{
    Plan& plan = editor.plan();
    const Graph& graph = editor.graph();
    for (const LayerNames& group : std::vector(plan.groups)) {
        std::vector<LayerId> members;
        for (const std::string& name : group)
            members.push_back(graph.find(name).value());
        const auto tied =
            std::ranges::find_if(members, [&](LayerId layer) { return graph.ownerOf(layer) != layer; });
        if (tied == members.end())
            continue;
        losses.push_back(fmt::format("the place of {} in its group, which goes to {}", graph.nameOf(*tied),
                                     graph.nameOf(graph.ownerOf(*tied))));
        plan.changeEntry(
            graph.nameOf(graph.ownerOf(members.front())),
            [leader = plan.entryOf(group.front())](LayerPlan& entry) { entry.shareChoicesOf(leader); });
        plan.removeFromGroups(group);
        editor.group(members);
    }
}

void dropChoicesOfTiedLayers(PlanEditor editor, Losses& losses)
{
    const Graph& graph = editor.graph();
    const Units units = editor.units();
    LayerNames overruled;
    for (const auto& [name, entry] : editor.plan().layers) {
        const LayerId layer = graph.find(name).value();
        if (units.ownerOf(layer) == layer || entry == LayerPlan{.axes = entry.axes, .recipe = entry.recipe})
            continue;
        overruled.push_back(name);
        losses.push_back(fmt::format("the choices for layer {}, which takes its scale from {}", name,
                                     graph.nameOf(units.ownerOf(layer))));
    }
    for (const std::string& name : overruled)
        editor.plan().changeEntry(name, [](LayerPlan& entry) { entry.shareChoicesOf({}); });
}

bool isSmoothedAlike(const LayerRecipe& a, const LayerRecipe& b)
{
    const auto* first = std::get_if<SmoothingGoal>(&a.smoothing);
    const auto* second = std::get_if<SmoothingGoal>(&b.smoothing);
    return first && second ? first->recipe.smoothing == second->recipe.smoothing : a.smoothing == b.smoothing;
}

void dropRangesInOtherUnits(const Units& before, PlanEditor editor, Losses& losses)
{
    const Graph& graph = editor.graph();
    const Units after = editor.units();
    LayerNames outdated;
    for (const auto& [name, entry] : editor.plan().layers) {
        if (!entry.manual || entry.manual != before.plan().entryOf(name).manual)
            continue;
        const LayerId layer = graph.find(name).value();
        if (!graph.kernelOf(layer).axis || isSmoothedAlike(recipeOf(before, layer), recipeOf(after, layer)))
            continue;
        // The members of a group have one range.
        for (const ScaleUnit unit = after.unitOf(layer); const LayerId member : unit.calibratedOn)
            outdated.push_back(graph.nameOf(member));
        losses.push_back(fmt::format("the manual range of {}, whose smoothing has changed", name));
    }
    for (const std::string& name : outdated) {
        editor.plan().changeEntry(name, [](LayerPlan& entry) {
            entry.manual.reset();
            if (entry.method == manualLabel)
                entry.method.clear();
        });
    }
}

} // namespace

std::string lossesText(const Losses& losses)
{
    return fmt::format("These no longer apply and are dropped: {}.", listOfNames(losses, 20));
}

Losses settleEdit(const Units& before, Plan& plan, const Graph& graph, const Proposers& proposers)
{
    Losses losses;
    if (&graph != &before.graph()) {
        replaceTiedMembers({plan, graph, proposers}, losses);
        dropChoicesOfTiedLayers({plan, graph, proposers}, losses);
    }
    dropRangesInOtherUnits(before, {plan, graph, proposers}, losses);
    return losses;
}

std::optional<Warning> adaptPlan(Plan& plan, uint64_t formerSampleCount, const Dump& dump, const Graph& graph)
{
    Losses losses;
    const Proposers none;
    dropAbsentLayers(plan, graph, losses);
    replaceTiedMembers({plan, graph, none}, losses);
    dropChoicesOfTiedLayers({plan, graph, none}, losses);
    auto& excluded = plan.selection.excludedSamples;
    for (auto it = excluded.lower_bound(dump.sampleCount); it != excluded.end(); it = excluded.erase(it))
        losses.push_back(fmt::format("the exclusion of sample {}", *it));

    std::string message;
    if (!losses.empty())
        message = ' ' + lossesText(losses);
    if (dump.sampleCount != formerSampleCount && formerSampleCount > 0 && !excluded.empty()) {
        message += fmt::format(
            " It had {} samples and now has {}: check that the excluded ones are still those you meant.",
            formerSampleCount, dump.sampleCount);
    }
    if (message.empty())
        return std::nullopt;
    return Warning{
        "dump_changed", {}, fmt::format("{} has changed since the choices were made.{}", dump.title(), message)};
}

} // namespace calibscope
