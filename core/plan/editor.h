#pragma once

#include "core/findings/findings.h"
#include "core/plan/units.h"

namespace calibscope {

using Layers = std::span<const LayerId>;

/// Edits a plan layer by layer. A choice for a layer goes to its whole unit.
class PlanEditor {
public:
    PlanEditor(Plan& plan, const Graph& graph, const Proposers& proposers)
        : m_plan(plan), m_graph(graph), m_proposers(proposers)
    {}

    Plan& plan() const { return m_plan; }
    const Graph& graph() const { return m_graph; }
    const Proposers& proposers() const { return m_proposers; }
    /// Valid until the next edit.
    Units units() const { return {m_plan, m_graph, m_proposers}; }

    void choose(Layers layers, const std::string& label);
    /// Makes the range their choice. A layer whose scale was imported stays smoothed as it was, as far as an alpha
    /// can say that.
    void setRange(Layers layers, Range range);
    void changeScheme(Layers layers, const SchemeChange& change);
    /// Gives each layer's unit the scheme that goes with it. One that it would inherit anyway is no choice.
    void setSchemes(std::span<const std::pair<LayerId, Scheme>> schemes);
    /// Gives these units the plan's fallback, in place of those that the planner chose before.
    void setPlanned(Layers layers);
    /// For these layers alone. What a layer would inherit anyway is no choice, unless it cannot apply there.
    void changeRecipe(Layers layers, const RecipeChange& change);
    /// Back to the document's choices.
    void reset(Layers layers);
    /// For this layer alone.
    void setAxis(LayerId layer, AxisRole role, size_t axis);

    /// Takes the layers out of their groups and, if they have several owners, makes those a new one.
    void group(Layers layers);
    void ungroup(Layers layers);

    void applyRemedy(const Finding& finding);

private:
    void changeUnits(Layers layers, const std::function<void(LayerPlan&)>& change);
    LayerNames ownersOf(Layers layers) const;

    Plan& m_plan;
    const Graph& m_graph;
    const Proposers& m_proposers;
};

} // namespace calibscope
