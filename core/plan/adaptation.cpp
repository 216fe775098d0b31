#include "core/plan/adaptation.h"

#include "core/base/text.h"
#include "core/plan/editor.h"

#include <fmt/core.h>

#include <algorithm>

namespace calibscope {
namespace {

/// Each describes a choice that was dropped.
using Losses = std::vector<std::string>;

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
        if (units.ownerOf(layer) == layer || entry == LayerPlan{.axes = entry.axes})
            continue;
        overruled.push_back(name);
        losses.push_back(fmt::format("the choices for layer {}, which takes its scale from {}", name,
                                     graph.nameOf(units.ownerOf(layer))));
    }
    for (const std::string& name : overruled)
        editor.plan().changeEntry(name, [](LayerPlan& entry) { entry.shareChoicesOf({}); });
}

} // namespace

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
        message = fmt::format(" These no longer apply and are dropped: {}.", listOfNames(losses, 20));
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
