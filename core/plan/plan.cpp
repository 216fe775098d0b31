#include "core/plan/plan.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace calibscope {
namespace {

/// The part of a change to the document's scheme that reaches a layer with a scheme of its own.
SchemeChange changeFor(const LayerPlan& layer, const Scheme& document, SchemeChange change)
{
    const Scheme& own = *layer.scheme;
    if (own.type != document.type) {
        change.preset.reset();
        change.type.reset();
    }
    // A preset starts afresh, but says nothing about these two.
    if (!change.powerOfTwo && own.powerOfTwo != document.powerOfTwo)
        change.powerOfTwo = own.powerOfTwo;
    if (!change.granularity && own.granularity != document.granularity)
        change.granularity = own.granularity;
    // Few methods give more than one scale, and a manual range never does.
    if (change.granularity && !change.granularity->perTensor() && !change.granularity->perToken &&
        !layer.method.empty() && layer.method != defaultMethodFor({.granularity = *change.granularity}))
        change.granularity = own.granularity;
    return change;
}

} // namespace

const LayerPlan& Plan::entryOf(const std::string& layer) const
{
    static const LayerPlan none;
    const auto found = layers.find(layer);
    return found != layers.end() ? found->second : none;
}

void Plan::changeEntry(const std::string& layer, const std::function<void(LayerPlan&)>& change)
{
    const auto entry = layers.try_emplace(layer).first;
    change(entry->second);
    if (entry->second == LayerPlan{})
        layers.erase(entry);
}

void Plan::changeEntries(const std::function<void(LayerPlan&)>& change)
{
    for (auto& [name, layer] : layers)
        change(layer);
    std::erase_if(layers, [](const auto& entry) { return entry.second == LayerPlan{}; });
}

void Plan::addGroup(const LayerNames& members)
{
    groups.push_back(members);
    const LayerPlan leader = entryOf(members.front());
    for (const std::string& member : members)
        changeEntry(member, [&](LayerPlan& entry) { entry.shareChoicesOf(leader); });
}

void Plan::removeFromGroups(const LayerNames& names)
{
    if (groups.empty())
        return;
    const std::unordered_set<std::string_view> leaving(names.begin(), names.end());
    for (LayerNames& group : groups)
        std::erase_if(group, [&](const std::string& member) { return leaving.contains(member); });
    std::erase_if(groups, [](const LayerNames& group) { return group.size() < 2; });
}

LayerNames Plan::changeScheme(const SchemeChange& change)
{
    const Scheme changed = change.appliedTo(scheme);
    LayerNames exempt;
    for (auto& [name, layer] : layers) {
        if (!layer.scheme)
            continue;
        const Scheme wanted = change.appliedToLayer(*layer.scheme, changed);
        layer.scheme = changeFor(layer, scheme, change).appliedToLayer(*layer.scheme, changed);
        if (layer.scheme != wanted && layer.scheme->type != keptFloat)
            exempt.push_back(name);
    }
    scheme = changed;
    return exempt;
}

void Plan::setTarget(const Target& chosen, bool hasImportance)
{
    const auto methodOf = [&](const Target& some) {
        return hasImportance && !some.method.empty() ? outputMseId : some.method;
    };
    if (target && method == methodOf(*target))
        method.clear();
    if (!chosen.method.empty() && scheme.hasOneScale())
        method = methodOf(chosen);
    target = &chosen;
    placement = chosen.placement;
    recipe = chosen.recipe;
}

void Plan::startForModel(const Target& chosen, bool hasImportance)
{
    changeScheme({.preset = chosen.scheme});
    setTarget(chosen, hasImportance);
    if (!chosen.hasKnownKernels)
        return;
    placement = Placement::Compute;
    recipe = {.smoothing = {Smoothing::Auto}, .biasCorrection = true};
    if (method.empty())
        method = "minmax";
}

Fallback Plan::fallback() const
{
    if (!target)
        return {};
    return {target->fallback.costOf16Bits, target->fallback.toFloat && placement == Placement::Compute};
}

void Plan::clearPlanned()
{
    changeEntries([](LayerPlan& layer) {
        if (std::exchange(layer.planned, false))
            layer.scheme.reset();
    });
}

void Plan::chooseForAll(const std::string& label)
{
    method = label;
    changeEntries([](LayerPlan& layer) { layer.method.clear(); });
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
    changeEntries([&](LayerPlan& layer) { clear(layer.method); });
}

void Plan::relabel(const std::string& from, const std::string& to)
{
    std::ranges::replace(compared, from, to);
    if (from != to && (method.empty() ? defaultMethodFor(scheme) : method) == from)
        method = to;
    for (auto& [name, layer] : layers)
        layer.method = layer.method == from ? to : layer.method;
}

} // namespace calibscope
