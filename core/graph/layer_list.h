#pragma once

#include "core/tensors/layer_info.h"

#include <memory>

namespace calibscope {

/// An immutable list of layers that is cheap to copy and to compare. Each member of a group carries the whole
/// group's list, so anything else would make the cost of a group quadratic.
class LayerList {
public:
    LayerList() = default;
    explicit LayerList(std::vector<LayerId> layers);

    auto begin() const { return items().begin(); }
    auto end() const { return items().end(); }
    size_t size() const { return items().size(); }
    LayerId front() const { return items().front(); }
    LayerId operator[](size_t place) const { return items()[place]; }

    bool operator==(const LayerList& other) const;

private:
    std::span<const LayerId> items() const { return m_layers ? *m_layers : std::span<const LayerId>(); }

    std::shared_ptr<const std::vector<LayerId>> m_layers;
};

} // namespace calibscope
