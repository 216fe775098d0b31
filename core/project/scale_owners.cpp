#include "core/project/scale_owners.h"

#include <algorithm>

namespace calibscope {

ScaleOwners::ScaleOwners(const Dump& dump)
{
    constexpr int longestChain = 64;
    if (std::ranges::all_of(dump.layers, [](const Layer& layer) { return layer.info.scaleFrom.empty(); }))
        return;
    std::unordered_map<std::string_view, const LayerInfo*> byName;
    for (const Layer& layer : dump.layers)
        byName.emplace(layer.info.name, &layer.info);
    const auto next = [&](const LayerInfo* layer) {
        const auto found = byName.find(layer->scaleFrom);
        return found != byName.end() ? found->second : nullptr;
    };

    std::unordered_map<std::string, std::string> owners;
    for (const Layer& layer : dump.layers) {
        const LayerInfo* owner = &layer.info;
        for (int link = 0; link < longestChain && next(owner); ++link)
            owner = next(owner);
        if (owner != &layer.info && !next(owner))
            owners.emplace(layer.info.name, owner->name);
    }
    m_owners = std::make_shared<decltype(owners)>(std::move(owners));
}

std::string ScaleOwners::of(const std::string& layer) const
{
    if (isEmpty())
        return layer;
    const auto found = m_owners->find(layer);
    return found != m_owners->end() ? found->second : layer;
}

} // namespace calibscope
