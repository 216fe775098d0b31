#include "core/project/plan.h"

#include "core/base/text.h"
#include "core/system/glob.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace calibscope {
namespace {

void adopt(Plan& plan, const ScaleOwners& owners, std::vector<std::string>& dropped)
{
    plan.owners = owners;
    for (const LayerNames& group : std::vector(plan.groups)) {
        const auto tied =
            std::ranges::find_if(group, [&](const std::string& name) { return owners.of(name) != name; });
        if (tied == group.end())
            continue;
        dropped.push_back(fmt::format("the place of {} in its group, which goes to {}", *tied, owners.of(*tied)));
        const auto leader = plan.layers.find(group.front());
        const LayerPlan choices = leader != plan.layers.end() ? leader->second : LayerPlan{};
        plan.regroup(group);
        plan.edit(group, [&](LayerPlan& layer) {
            layer = {choices.scheme, choices.method, choices.manual, layer.channelAxis};
        });
    }
    for (auto& [name, layer] : plan.layers) {
        if (const LayerPlan own{.channelAxis = layer.channelAxis};
            plan.ownerOf(name) != name && std::exchange(layer, own) != own)
            dropped.push_back(
                fmt::format("the choices for layer {}, which takes its scale from {}", name, owners.of(name)));
    }
}

} // namespace

std::string Plan::ownerOf(const std::string& layer) const
{
    const std::string owner = owners.of(layer);
    return owner == layer || groupOf(owner) || schemeFor(owner).granularity.perTensor() ? owner : layer;
}

const LayerNames* Plan::groupOf(const std::string& layer) const
{
    const auto found = std::ranges::find_if(
        groups, [&](const LayerNames& group) { return std::ranges::count(group, layer) > 0; });
    return found != groups.end() ? &*found : nullptr;
}

LayerPlan Plan::choicesFor(const std::string& layer) const
{
    const auto stored = [&](const std::string& name) {
        const auto found = layers.find(name);
        return found != layers.end() ? found->second : LayerPlan{};
    };
    const std::string owner = ownerOf(layer);
    const LayerNames* group = groupOf(owner);
    LayerPlan choices = stored(group ? group->front() : owner);
    if (group || owner != layer)
        choices.channelAxis = stored(layer).channelAxis;
    return choices;
}

Scheme Plan::schemeFor(const std::string& layer) const
{
    return choicesFor(layer).scheme.value_or(scheme);
}

std::string Plan::methodFor(const std::string& layer) const
{
    const LayerPlan choices = choicesFor(layer);
    if (!choices.method.empty())
        return choices.method;
    // A layer with scales per channel cannot follow a document whose method has none.
    const bool ownGranularity =
        choices.scheme && !choices.scheme->granularity.perTensor() && scheme.granularity.perTensor();
    return method.empty() || ownGranularity ? defaultMethodFor(choices.scheme.value_or(scheme)) : method;
}

void Plan::edit(const LayerNames& names, const std::function<void(LayerPlan&)>& change)
{
    std::set<std::string> affected;
    for (const std::string& name : names)
        affected.insert(ownerOf(name));
    for (const LayerNames& group : groups) {
        if (std::ranges::any_of(group, [&](const std::string& member) { return affected.contains(member); }))
            affected.insert(group.begin(), group.end());
    }
    for (const std::string& name : affected) {
        change(layers[name]);
        if (layers[name] == LayerPlan{})
            layers.erase(name);
    }
}

void Plan::choose(const LayerNames& names, const std::string& label)
{
    edit(names, [&](LayerPlan& layer) { layer.method = label; });
}

void Plan::chooseForAll(const std::string& label)
{
    method = label;
    for (auto& [name, layer] : layers)
        layer.method.clear();
    std::erase_if(layers, [](const auto& entry) { return entry.second == LayerPlan{}; });
}

void Plan::setCompared(const std::string& id, bool shown)
{
    if (!shown)
        std::erase_if(compared, [&](const std::string& label) { return methodId(label) == id; });
    else if (std::ranges::count(compared, id, methodId) == 0)
        compared.push_back(id);
}

void Plan::forget(const std::string& id)
{
    setCompared(id, false);
    const auto clear = [&](std::string& label) {
        if (methodId(label) == id)
            label.clear();
    };
    clear(method);
    for (auto& [name, layer] : layers)
        clear(layer.method);
    std::erase_if(layers, [](const auto& entry) { return entry.second == LayerPlan{}; });
}

void Plan::relabel(const std::string& from, const std::string& to)
{
    std::ranges::replace(compared, from, to);
    if (from != to && (method.empty() ? defaultMethodFor(scheme) : method) == from)
        method = to;
    for (auto& [name, layer] : layers)
        layer.method = layer.method == from ? to : layer.method;
}

void Plan::setScheme(const LayerNames& names, const std::function<Scheme(const Scheme&)>& change)
{
    edit(names, [&](LayerPlan& layer) {
        const Scheme changed = change(layer.scheme.value_or(scheme));
        layer.scheme = changed == scheme ? std::nullopt : std::optional(changed);
    });
}

void Plan::ungroup(const LayerNames& names)
{
    std::unordered_set<std::string> leaving(names.begin(), names.end());
    for (const std::string& name : names)
        leaving.insert(owners.of(name));
    for (LayerNames& group : groups)
        std::erase_if(group, [&](const std::string& member) { return leaving.contains(member); });
    std::erase_if(groups, [](const LayerNames& group) { return group.size() < 2; });
}

void Plan::regroup(const LayerNames& names)
{
    ungroup(names);
    LayerNames members;
    std::unordered_set<std::string> seen;
    for (const std::string& name : names) {
        if (seen.insert(owners.of(name)).second)
            members.push_back(owners.of(name));
    }
    if (members.size() < 2)
        return;
    groups.push_back(members);
    edit(members, [leader = choicesFor(members.front())](LayerPlan& layer) {
        layer = {leader.scheme, leader.method, leader.manual, layer.channelAxis};
    });
}

void Plan::apply(const Finding& finding)
{
    const Remedy& remedy = finding.worst().remedy;
    const LayerNames names = finding.worstLayers();
    selection.excludedSamples.insert(remedy.excludeSamples.begin(), remedy.excludeSamples.end());
    if (!remedy.method.empty())
        choose(names, remedy.method);
    if (remedy.type || remedy.symmetric) {
        setScheme(names, [&](const Scheme& before) {
            Scheme after = withType(before, remedy.type.value_or(before.type));
            after.symmetric = remedy.symmetric.value_or(after.symmetric);
            return after;
        });
    }
}

std::vector<std::string> Plan::keepWhatApplies(const Dump& dump)
{
    std::unordered_set<std::string_view> present;
    for (const Layer& layer : layers.empty() && groups.empty() ? std::span<const Layer>() : dump.layers)
        present.insert(layer.info.name);
    std::set<std::string> gone;
    const auto check = [&](const std::string& name) {
        if (!present.contains(name))
            gone.insert(name);
    };
    for (const auto& [name, layer] : layers)
        check(name);
    for (const LayerNames& group : groups)
        std::ranges::for_each(group, check);

    std::vector<std::string> dropped;
    for (const std::string& name : gone) {
        layers.erase(name);
        dropped.push_back("the choices for layer " + name);
    }
    ungroup({gone.begin(), gone.end()});
    adopt(*this, ScaleOwners(dump), dropped);
    auto& excluded = selection.excludedSamples;
    for (auto it = excluded.lower_bound(dump.sampleCount()); it != excluded.end(); it = excluded.erase(it))
        dropped.push_back(fmt::format("the exclusion of sample {}", *it));
    return dropped;
}

std::vector<size_t> matchingLayers(const Dump& dump, std::span<const std::string> patterns)
{
    std::vector<size_t> matches;
    for (size_t i = 0; i < dump.layers.size(); ++i) {
        const auto fits = [&](const std::string& pattern) {
            return globMatches(pattern, dump.layers[i].info.name);
        };
        if (patterns.empty() || std::ranges::any_of(patterns, fits))
            matches.push_back(i);
    }
    return matches;
}

} // namespace calibscope
