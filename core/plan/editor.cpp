#include "core/plan/editor.h"

#include "core/base/partition.h"
#include "core/plan/layer_recipe.h"

#include <unordered_set>

namespace calibscope {

void PlanEditor::changeUnits(Layers layers, const std::function<void(LayerPlan&)>& change)
{
    const Units before = units();
    std::unordered_set<UnitId> seen;
    std::vector<LayerId> owners;
    for (const LayerId layer : layers) {
        if (seen.insert(before.idOf(layer)).second)
            std::ranges::copy(before.unitOf(layer).calibratedOn, std::back_inserter(owners));
    }
    // Every member of a group gets the change, so that it keeps it when it leaves.
    for (const LayerId owner : owners)
        m_plan.changeEntry(m_graph.nameOf(owner), change);
}

void PlanEditor::choose(Layers layers, const std::string& label)
{
    changeUnits(layers, [&](LayerPlan& entry) { entry.method = label; });
}

void PlanEditor::setRange(Layers layers, Range range)
{
    std::vector<std::pair<LayerId, Smoothing>> imported;
    for (const Units before = units(); const LayerId layer : layers) {
        if (!m_graph.kernelOf(layer).hasWeights || !before.unitOf(layer).choice.file())
            continue;
        const LayerRecipe recipe = recipeOf(before, layer);
        const auto* factors = std::get_if<Factors>(&recipe.smoothing);
        imported.emplace_back(layer, factors && factors->alpha ? Smoothing{Smoothing::Fixed, *factors->alpha}
                                                               : Smoothing{});
    }
    changeUnits(layers, [&](LayerPlan& entry) {
        entry.method = manualLabel;
        entry.manual = range.withZero();
        entry.planned = false;
    });
    for (const auto& [layer, smoothing] : imported)
        changeRecipe({&layer, 1}, {.smoothing = smoothing});
}

void PlanEditor::changeScheme(Layers layers, const SchemeChange& change)
{
    const Units before = units();
    std::vector<std::pair<LayerId, Scheme>> schemes;
    for (const LayerId layer : layers)
        schemes.emplace_back(layer,
                             change.appliedToLayer(before.schemeOf(layer), before.inheritedSchemeOf(layer)));
    setSchemes(schemes);
}

void PlanEditor::setSchemes(std::span<const std::pair<LayerId, Scheme>> schemes)
{
    const Units before = units();
    std::vector<std::pair<LayerList, std::optional<Scheme>>> changes;
    std::vector<std::pair<LayerId, Scheme>> forUnits;
    for (const auto& [layer, scheme] : schemes) {
        // No tie holds under run-time scales, so a tied layer takes those itself.
        if (scheme.isDynamic() && before.ownerOf(layer) != m_graph.originalOf(layer))
            changes.emplace_back(LayerList({layer}), scheme);
        else
            forUnits.emplace_back(layer, scheme);
    }
    for (const auto& unit : partition(forUnits, [&](const auto& entry) { return before.idOf(entry.first); })) {
        // The members of a group differ if their scales are imported. An asymmetric scheme serves them all.
        const auto asymmetric =
            std::ranges::find_if(unit, [](const auto& entry) { return !entry.second.symmetric; });
        const auto& [layer, scheme] = asymmetric != unit.end() ? *asymmetric : unit.front();
        const bool isOwn = before.isPlaced(layer)
                               ? scheme != m_plan.scheme || scheme != before.inheritedSchemeOf(layer)
                               : scheme.type != keptFloat;
        changes.emplace_back(before.unitOf(layer).calibratedOn, isOwn ? std::optional(scheme) : std::nullopt);
    }
    for (const auto& [owners, scheme] : changes) {
        for (const LayerId owner : owners)
            m_plan.changeEntry(m_graph.nameOf(owner), [&](LayerPlan& entry) {
                entry.scheme = scheme;
                entry.planned = false;
            });
    }
}

void PlanEditor::setPlanned(Layers layers)
{
    m_plan.clearPlanned();
    std::vector<std::pair<LayerId, Scheme>> schemes;
    for (const Units before = units(); const LayerId layer : layers) {
        for (const ScaleUnit unit = before.unitOf(layer); const LayerId member : unit.calibratedOn) {
            if (const auto wider = before.fallbackSchemeOf(member))
                schemes.emplace_back(member, *wider);
        }
    }
    setSchemes(schemes);
    changeUnits(layers, [](LayerPlan& entry) { entry.planned = entry.scheme.has_value(); });
}

void PlanEditor::changeRecipe(Layers layers, const RecipeChange& change)
{
    std::vector<LayerRecipe> recipes;
    for (const Units before = units(); const LayerId layer : layers)
        recipes.push_back(recipeOf(before, layer));
    const auto set = [](auto& own, const auto& wanted, const auto& inherited, bool isMet) {
        if (wanted)
            own = *wanted == inherited && isMet ? std::nullopt : wanted;
    };
    const Recipe& document = m_plan.recipe;
    for (size_t i = 0; i < layers.size(); ++i) {
        m_plan.changeEntry(m_graph.nameOf(m_graph.originalOf(layers[i])), [&](LayerPlan& entry) {
            RecipeChange& own = entry.recipe;
            set(own.smoothing, change.smoothing, document.smoothing,
                recipes[i].canSmooth() || !document.smoothing.isOn());
            set(own.weights, change.weights, document.weights, recipes[i].hasWeights());
            set(own.biasCorrection, change.biasCorrection, document.biasCorrection,
                recipes[i].canCorrectBias() || !document.biasCorrection);
        });
    }
}

void PlanEditor::reset(Layers layers)
{
    changeUnits(layers, [](LayerPlan& entry) { entry = {.recipe = entry.recipe}; });
    for (const LayerId layer : layers)
        m_plan.changeEntry(m_graph.nameOf(m_graph.originalOf(layer)), [](LayerPlan& entry) { entry.recipe = {}; });
}

void PlanEditor::setAxis(LayerId layer, AxisRole role, size_t axis)
{
    m_plan.changeEntry(m_graph.nameOf(layer), [&](LayerPlan& entry) { entry.axes[role] = axis; });
}

LayerNames PlanEditor::ownersOf(Layers layers) const
{
    LayerNames owners;
    std::unordered_set<LayerId> seen;
    for (const LayerId layer : layers) {
        if (const LayerId owner = m_graph.ownerOf(layer); seen.insert(owner).second)
            owners.push_back(m_graph.nameOf(owner));
    }
    return owners;
}

void PlanEditor::group(Layers layers)
{
    const LayerNames members = ownersOf(layers);
    m_plan.removeFromGroups(members);
    if (members.size() > 1)
        m_plan.addGroup(members);
}

void PlanEditor::ungroup(Layers layers)
{
    m_plan.removeFromGroups(ownersOf(layers));
}

void PlanEditor::applyRemedy(const Finding& finding)
{
    const Remedy& remedy = finding.worst().remedy;
    const std::vector<LayerId> layers = finding.worstLayers();
    m_plan.selection.excludedSamples.insert(remedy.excludeSamples.begin(), remedy.excludeSamples.end());
    if (!remedy.method.empty())
        choose(layers, remedy.method);
    if (remedy.smooth)
        changeRecipe(layers, {.smoothing = Smoothing{Smoothing::Auto}});
    if (remedy.type || remedy.symmetric)
        changeScheme(layers, {.type = remedy.type, .symmetric = remedy.symmetric});
    if (remedy.perToken)
        changeScheme(layers, {.granularity = Granularity{.perToken = true}});
}

} // namespace calibscope
