// What a plan means for a graph. A scale belongs to a set of layers: one layer, an owner and those tied to it, or
// a group of such owners.
#pragma once

#include "core/graph/graph.h"
#include "core/plan/plan.h"
#include "core/plan/proposer.h"

namespace calibscope {

/// The number of the unit's first layer, so an edit elsewhere leaves it as it is.
enum class UnitId : uint32_t {};

struct ScaleUnit {
    UnitId id{};
    LayerList calibratedOn; ///< One layer, or the members of a group. Their values are pooled.
    LayerList appliesTo;    ///< Those, and the layers that are tied to them.
    Scheme scheme;
    bool ownScheme = false; ///< The user gave it that scheme, which then holds for an imported range too.
    Proposer choice;
    std::optional<Range> manual; ///< A candidate even while it is not the choice.
    bool placed = true;          ///< If not, it is float unless it has its own scheme.

    bool isGroup() const { return calibratedOn.size() > 1; }
    bool isFloatByPlacement() const { return !placed && !ownScheme; }
    bool operator==(const ScaleUnit&) const = default;
};

/// The graph of a plan is the one made with these.
PlacedRoles placedRolesOf(const Plan& plan);

/// Resolves a layer's unit when it is asked for, so making one visits only the members of groups. Its arguments
/// must outlive it, and stay as they are while it is used. Thread-safe.
class Units {
public:
    Units(const Plan& plan, const Graph& graph, const Proposers& proposers);

    const Plan& plan() const { return m_plan; }
    const Graph& graph() const { return m_graph; }

    /// Whether the placement quantizes it. A group is placed if any of its members is.
    bool isPlaced(LayerId layer) const;
    /// The layer on whose values its scale is calibrated: itself, unless it is a copy, or tied to one that has a
    /// single scale.
    LayerId ownerOf(LayerId layer) const;
    UnitId idOf(LayerId layer) const;
    ScaleUnit unitOf(LayerId layer) const;
    /// Whether the user chose its method, for it or for the document.
    bool hasChosenMethod(LayerId layer) const;

    /// The entry that gives the layer its scale, if the choice is an imported file that has one.
    std::optional<Proposal> importedEntryOf(LayerId layer) const;
    /// What it has without a scheme of its own: the document's, with the type and symmetry of an imported entry.
    /// It is float if the layer is not placed.
    Scheme inheritedSchemeOf(LayerId layer) const;
    /// Its own scheme, or else the inherited one.
    Scheme schemeOf(LayerId layer) const;
    /// With 16 bits or float, as the plan's fallback has it. Empty if it is wide already, or has an imported entry
    /// that a scheme would not change.
    std::optional<Scheme> fallbackSchemeOf(LayerId layer) const;

private:
    struct Group {
        LayerList members;
        LayerList withTied;
        bool placed;
    };

    const Group* groupOf(LayerId owner) const;
    Scheme placedSchemeOf(LayerId layer) const;
    const LayerPlan& choicesOf(LayerId layer) const;

    const Plan& m_plan;
    const Graph& m_graph;
    const Proposers& m_proposers;
    std::vector<Group> m_groups;
    std::unordered_map<LayerId, size_t> m_groupByMember;
};

} // namespace calibscope
