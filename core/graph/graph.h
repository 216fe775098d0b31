#pragma once

#include "core/graph/layer_list.h"
#include "core/tensors/dump.h"

#include <unordered_map>

namespace calibscope {

/// Which roles are quantized unless the user says otherwise.
enum class PlacedRoles { All, InputsAndOutputs, Inputs };

/// How a dump's layers relate, as its attributes record it. A layer is *tied* if the deployed graph gives it
/// another's scale: the output of a MaxPool that of its input, or the input of a ReLU that of its output. A
/// tie holds only if both layers are placed, or neither is.
class Graph {
public:
    /// All layers are placed in a dump that records no roles.
    explicit Graph(const Dump& dump, PlacedRoles placed = PlacedRoles::All);

    auto layers() const { return m_nodes.ids(); }
    const std::string& nameOf(LayerId layer) const { return m_nodes[layer].name; }
    std::vector<std::string> namesOf(std::span<const LayerId> layers) const;
    std::optional<LayerId> find(const std::string& name) const;
    /// The layers that match any pattern, in the dump's order. All of them if there is no pattern.
    std::vector<LayerId> matching(std::span<const std::string> patterns) const;

    bool isPlaced(LayerId layer) const { return m_nodes[layer].placed; }
    const KernelUse& kernelOf(LayerId layer) const { return m_nodes[layer].kernel; }
    /// 0 without a kernel axis.
    uint64_t kernelLengthOf(LayerId layer) const { return m_nodes[layer].kernelLength; }

    /// Where the layer's chain of ties ends: at the layer itself if it has none, or if the chain is circular.
    LayerId ownerOf(LayerId layer) const { return m_nodes[layer].owner; }
    /// For a *copy*, which is its owner's very tensor under another reader's name: that owner. Else the layer.
    LayerId originalOf(LayerId layer) const { return m_nodes[layer].isCopy ? ownerOf(layer) : layer; }
    /// An owner, and then the layers that are tied to it.
    const LayerList& withTied(LayerId owner) const { return m_nodes[owner].withTied; }
    LayerList withCopies(LayerId owner) const;
    /// Whether its ties lead into a cycle, so that none of them counts.
    bool hasCircularTies(LayerId layer) const { return m_nodes[layer].circular; }

private:
    struct Node {
        std::string name;
        LayerId owner;
        KernelUse kernel;
        uint64_t kernelLength = 0;
        bool placed = true;
        bool circular = false;
        bool isCopy = false;
        LayerList withTied;
    };

    void followTies(const Dump& dump);

    Indexed<LayerId, Node> m_nodes;
    std::unordered_map<std::string, LayerId> m_byName;
};

} // namespace calibscope
