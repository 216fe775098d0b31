// The user's choices and nothing else, as one value: undo swaps it, and a project file stores it. It knows layers
// by name alone, so it outlives the dump. units.h says what it means for a graph, and editor.h edits its layers.
#pragma once

#include "core/methods/registry.h"
#include "core/quant/scheme_change.h"
#include "core/quant/target.h"

namespace calibscope {

/// Where a layer departs from the document.
struct LayerPlan {
    std::optional<Scheme> scheme;
    std::string method;          ///< A label, `manualLabel`, or empty for the document's.
    std::optional<Range> manual; ///< Kept when a method is chosen again, so that the user can go back to it.
    Axes axes;                   ///< In place of the dump's.
    RecipeChange recipe;
    bool planned = false; ///< The planner gave it its scheme, and may take that back.

    /// Takes all but the axes and the recipe, which are never shared with another layer.
    void shareChoicesOf(const LayerPlan& other)
    {
        *this = {other.scheme, other.method, other.manual, axes, recipe, other.planned};
    }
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
    const Target* target = nullptr; ///< The last that was chosen, if any.
    Placement placement = Placement::All;
    Recipe recipe;

    const LayerPlan& entryOf(const std::string& layer) const;
    /// An entry that ends up empty is removed.
    void changeEntry(const std::string& layer, const std::function<void(LayerPlan&)>& change);
    /// Likewise, for all that it has.
    void changeEntries(const std::function<void(LayerPlan&)>& change);
    /// The members are in no group yet. They all get the first one's choices.
    void addGroup(const LayerNames& members);
    void removeFromGroups(const LayerNames& names);

    /// Changes the document's scheme, and the layers' own schemes likewise, but never a type that a layer was
    /// given. Returns the quantized layers that did not take all of the change.
    LayerNames changeScheme(const SchemeChange& change);

    /// Takes the target's placement, recipe and method. Its scheme is a `changeScheme`, which comes first.
    /// Another placement changes which ties hold, so no edit of layers may follow in the same step.
    void setTarget(const Target& chosen, bool hasImportance);
    /// The target's choices and, where its kernels are known, the recipe of `python -m calibscope quantize`.
    void startForModel(const Target& chosen, bool hasImportance);
    Fallback fallback() const;
    /// Takes back the schemes that the planner gave.
    void clearPlanned();

    void chooseForAll(const std::string& label);
    /// Shows or hides a method, with whatever options it has.
    void setCompared(const std::string& id, bool shown);
    /// Stops comparing a method, and gives the layers that chose it the document's again.
    void forget(const std::string& id);
    /// Gives a method other options, wherever it is used.
    void relabel(const std::string& from, const std::string& to);

    bool operator==(const Plan&) const = default;
};

} // namespace calibscope
