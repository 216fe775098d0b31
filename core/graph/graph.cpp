#include "core/graph/graph.h"

#include "core/system/glob.h"

#include <algorithm>

namespace calibscope {
namespace {

bool isAmong(const Layer& layer, PlacedRoles placed)
{
    const std::optional<KernelRole> role = layer.info.kernel.role;
    // The role of a layer that cannot be listed is not known, and it must not pass for one that stays float.
    return placed == PlacedRoles::All || (layer.failure && !role) || role == KernelRole::Input ||
           (role == KernelRole::Output && placed == PlacedRoles::InputsAndOutputs);
}

} // namespace

Graph::Graph(const Dump& dump, PlacedRoles placed)
{
    m_nodes.reserve(dump.layers.size());
    for (const LayerId layer : dump.layers.ids()) {
        const LayerInfo& info = dump.infoOf(layer);
        m_nodes.push_back({info.name, layer, info.kernel, info.kernel.axis ? info.shape[*info.kernel.axis] : 0,
                           !dump.kernelRecords.roles || isAmong(dump.layers[layer], placed)});
        m_byName.emplace(nameOf(layer), layer);
    }
    followTies(dump);

    Indexed<LayerId, std::vector<LayerId>> tied(m_nodes.size());
    for (const LayerId layer : layers()) {
        const LayerInfo& info = dump.infoOf(layer);
        const LayerInfo& owner = dump.infoOf(ownerOf(layer));
        m_nodes[layer].isCopy = info.sameTensor && ownerOf(layer) != layer && info.scaleFrom == owner.name &&
                                info.shape == owner.shape && info.kernel.axis == owner.kernel.axis;
        std::vector<LayerId>& list = tied[ownerOf(layer)];
        list.insert(ownerOf(layer) == layer ? list.begin() : list.end(), layer);
    }
    for (const LayerId layer : layers())
        m_nodes[layer].withTied = LayerList(std::move(tied[layer]));
}

void Graph::followTies(const Dump& dump)
{
    enum class Visit { NotYet, OnThisChain, Done };
    Indexed<LayerId, Visit> visits(m_nodes.size(), Visit::NotYet);
    for (const LayerId start : layers()) {
        std::vector<LayerId> chain;
        std::optional<LayerId> next = start;
        while (next && visits[*next] == Visit::NotYet) {
            visits[chain.emplace_back(*next)] = Visit::OnThisChain;
            const std::string& source = dump.infoOf(*next).scaleFrom;
            next = source.empty() ? std::nullopt : find(source);
            if (next && isPlaced(*next) != isPlaced(chain.back()))
                next.reset();
        }
        const bool circular = next && (visits[*next] == Visit::OnThisChain || hasCircularTies(*next));
        const LayerId owner = next ? ownerOf(*next) : chain.back();
        for (const LayerId layer : chain) {
            visits[layer] = Visit::Done;
            m_nodes[layer].circular = circular;
            m_nodes[layer].owner = circular ? layer : owner;
        }
    }
}

LayerList Graph::withCopies(LayerId owner) const
{
    std::vector<LayerId> layers;
    std::ranges::copy_if(withTied(owner), std::back_inserter(layers),
                         [&](LayerId layer) { return originalOf(layer) == owner; });
    return LayerList(std::move(layers));
}

std::vector<std::string> Graph::namesOf(std::span<const LayerId> layers) const
{
    std::vector<std::string> names;
    names.reserve(layers.size());
    for (const LayerId layer : layers)
        names.push_back(nameOf(layer));
    return names;
}

std::optional<LayerId> Graph::find(const std::string& name) const
{
    const auto found = m_byName.find(name);
    return found != m_byName.end() ? std::optional(found->second) : std::nullopt;
}

std::vector<LayerId> Graph::matching(std::span<const std::string> patterns) const
{
    std::vector<LayerId> matches;
    for (const LayerId layer : layers()) {
        const auto fits = [&](const std::string& pattern) { return globMatches(pattern, nameOf(layer)); };
        if (patterns.empty() || std::ranges::any_of(patterns, fits))
            matches.push_back(layer);
    }
    return matches;
}

} // namespace calibscope
