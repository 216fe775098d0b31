#include "core/graph/layer_list.h"

#include <algorithm>
#include <map>
#include <mutex>

namespace calibscope {
namespace {

using Shared = std::shared_ptr<const std::vector<LayerId>>;

/// Equal lists that are alive together share one copy, and so compare by address.
Shared intern(std::vector<LayerId> layers)
{
    static std::mutex mutex;
    static std::map<LayerId, std::vector<Shared::weak_type>> byFirstLayer;
    const std::lock_guard lock(mutex);
    auto& known = byFirstLayer[layers.front()];
    std::erase_if(known, [](const Shared::weak_type& list) { return list.expired(); });
    for (const Shared::weak_type& list : known) {
        if (Shared alive = list.lock(); alive && *alive == layers)
            return alive;
    }
    Shared fresh = std::make_shared<const std::vector<LayerId>>(std::move(layers));
    known.push_back(fresh);
    return fresh;
}

} // namespace

LayerList::LayerList(std::vector<LayerId> layers)
{
    constexpr size_t quickToCompare = 64;
    m_layers = layers.size() > quickToCompare ? intern(std::move(layers))
                                              : std::make_shared<const std::vector<LayerId>>(std::move(layers));
}

bool LayerList::operator==(const LayerList& other) const
{
    return m_layers == other.m_layers || std::ranges::equal(items(), other.items());
}

} // namespace calibscope
