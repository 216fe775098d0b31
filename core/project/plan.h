// The user's choices, as one value: undo swaps it, and a project file stores it.
#pragma once

#include "core/findings/findings.h"
#include "core/project/scale_owners.h"

namespace calibscope {

/// Where a layer departs from the document.
struct LayerPlan {
    std::optional<Scheme> scheme;
    std::string method;          ///< A label, `manualLabel`, or empty for the document's.
    std::optional<Range> manual; ///< Kept when a method is chosen again, so that the user can go back to it.
    std::optional<size_t> channelAxis;

    bool operator==(const LayerPlan&) const = default;
};

using LayerNames = std::vector<std::string>;

struct Plan {
    Scheme scheme;
    std::string method; ///< Empty for `defaultMethodFor` each layer's scheme.
    std::vector<std::string> compared = ownMethodIds();
    Selection selection;
    std::map<std::string, LayerPlan> layers;
    /// Layers that share one scale. The first member's scheme, method and range count for all.
    std::vector<LayerNames> groups;
    /// A layer that does not own its scale has its owner's choices, and edits of it go to the owner.
    ScaleOwners owners;

    /// The layer itself, unless it is tied to one that has a single scale.
    std::string ownerOf(const std::string& layer) const;
    /// Null if the layer is in none.
    const LayerNames* groupOf(const std::string& layer) const;
    /// With its group's choices in place of its own.
    LayerPlan choicesFor(const std::string& layer) const;
    Scheme schemeFor(const std::string& layer) const;
    std::string methodFor(const std::string& layer) const;

    /// Applies `change` to each layer and to the rest of its group.
    void edit(const LayerNames& names, const std::function<void(LayerPlan&)>& change);
    void choose(const LayerNames& names, const std::string& label);
    void chooseForAll(const std::string& label);
    /// Shows or hides a method, with whatever options it has.
    void setCompared(const std::string& id, bool shown);
    /// Stops comparing a method, and gives the layers that chose it the document's again.
    void forget(const std::string& id);
    /// Gives a method other options, wherever it is used.
    void relabel(const std::string& from, const std::string& to);
    /// A scheme equal to the document's is no override.
    void setScheme(const LayerNames& names, const std::function<Scheme(const Scheme&)>& change);
    /// Takes the layers out of their groups and, if there are several, makes them a new one.
    void regroup(const LayerNames& names);
    void ungroup(const LayerNames& names);
    void apply(const Finding& finding);

    /// Takes the dump's `owners`. Drops the choices about layers and samples that it lacks, and describes each.
    std::vector<std::string> keepWhatApplies(const Dump& dump);

    bool operator==(const Plan&) const = default;
};

/// The layers that match any pattern, in the dump's order. All of them if there is no pattern.
std::vector<size_t> matchingLayers(const Dump& dump, std::span<const std::string> patterns);

} // namespace calibscope
