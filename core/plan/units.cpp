#include "core/plan/units.h"

#include <algorithm>

namespace calibscope {
namespace {

std::string chosenLabel(const Plan& plan, const LayerPlan& choices, const Proposers& proposers)
{
    const Scheme scheme = choices.scheme.value_or(plan.scheme);
    if (!scheme.isCalibrated()) {
        // A file brings its own scheme, unless the layer has been given one.
        const std::string& asked = choices.method.empty() ? plan.method : choices.method;
        return !choices.scheme && proposers.find(asked).file() ? asked : defaultMethodFor(scheme);
    }
    if (!choices.method.empty())
        return choices.method;
    // A layer with scales per channel cannot follow a document whose method has none.
    const bool ownGranularity = !scheme.granularity.perTensor() && plan.scheme.granularity.perTensor();
    return plan.method.empty() || ownGranularity ? defaultMethodFor(scheme) : plan.method;
}

std::optional<Proposal> entryFor(const ScaleUnit& unit, const std::string& owner)
{
    const ImportedScales* file = unit.choice.file();
    return file ? file->findEntry(owner, unit.scheme) : std::nullopt;
}

} // namespace

PlacedRoles placedRolesOf(const Plan& plan)
{
    if (plan.placement == Placement::All)
        return PlacedRoles::All;
    return !plan.target || plan.target->placesOutputs ? PlacedRoles::InputsAndOutputs : PlacedRoles::Inputs;
}

Units::Units(const Plan& plan, const Graph& graph, const Proposers& proposers)
    : m_plan(plan), m_graph(graph), m_proposers(proposers)
{
    for (const LayerNames& names : plan.groups) {
        std::vector<LayerId> members;
        std::vector<LayerId> withTied;
        for (const std::string& name : names) {
            const LayerId member = members.emplace_back(graph.find(name).value());
            m_groupByMember.emplace(member, m_groups.size());
            std::ranges::copy(graph.withTied(member), std::back_inserter(withTied));
        }
        const bool placed = std::ranges::any_of(members, [&](LayerId member) { return graph.isPlaced(member); });
        m_groups.push_back({LayerList(std::move(members)), LayerList(std::move(withTied)), placed});
    }
}

const Units::Group* Units::groupOf(LayerId owner) const
{
    const auto found = m_groupByMember.find(owner);
    return found != m_groupByMember.end() ? &m_groups[found->second] : nullptr;
}

bool Units::isPlaced(LayerId layer) const
{
    const Group* group = groupOf(m_graph.ownerOf(layer));
    return group ? group->placed : m_graph.isPlaced(layer);
}

Scheme Units::placedSchemeOf(LayerId layer) const
{
    // The rest is kept, for when the layer is given a type.
    Scheme scheme = m_plan.scheme;
    scheme.type = isPlaced(layer) ? scheme.type : keptFloat;
    return scheme;
}

LayerId Units::ownerOf(LayerId layer) const
{
    const LayerId owner = m_graph.ownerOf(layer);
    if (m_graph.originalOf(layer) == owner)
        return owner;
    if (const auto& own = m_plan.entryOf(m_graph.nameOf(layer)).scheme; own && own->isDynamic())
        return layer;
    const Scheme scheme = m_plan.entryOf(m_graph.nameOf(owner)).scheme.value_or(m_plan.scheme);
    return scheme.hasOneScale() || (groupOf(owner) && !scheme.isDynamic()) ? owner : layer;
}

UnitId Units::idOf(LayerId layer) const
{
    const LayerId owner = ownerOf(layer);
    const Group* group = groupOf(owner);
    return static_cast<UnitId>(group ? group->members.front() : owner);
}

const LayerPlan& Units::choicesOf(LayerId layer) const
{
    return m_plan.entryOf(m_graph.nameOf(static_cast<LayerId>(idOf(layer))));
}

ScaleUnit Units::unitOf(LayerId layer) const
{
    const LayerPlan& choices = choicesOf(layer);
    const std::string label = chosenLabel(m_plan, choices, m_proposers);
    ScaleUnit unit{.id = idOf(layer),
                   .scheme = choices.scheme ? *choices.scheme : placedSchemeOf(layer),
                   .ownScheme = choices.scheme.has_value(),
                   .choice = label == manualLabel && choices.manual ? Proposer::byHand(*choices.manual)
                                                                    : m_proposers.find(label),
                   .manual = choices.manual,
                   .placed = isPlaced(layer)};
    const LayerId owner = ownerOf(layer);
    if (const Group* group = groupOf(owner)) {
        unit.calibratedOn = group->members;
        unit.appliesTo = group->withTied;
    } else {
        unit.calibratedOn = LayerList({owner});
        unit.appliesTo = m_graph.ownerOf(owner) != owner ? unit.calibratedOn
                         : unit.scheme.hasOneScale()     ? m_graph.withTied(owner)
                                                         : m_graph.withCopies(owner);
    }
    if (!unit.scheme.isCalibrated())
        unit.manual.reset();
    // An own scheme takes its range from the file, which has none for run-time scales.
    if (const auto entry = unit.ownScheme ? entryFor(unit, m_graph.nameOf(owner)) : std::nullopt;
        entry && !entry->hasRange())
        unit.choice = m_proposers.find(defaultMethodFor(unit.scheme));
    return unit;
}

bool Units::hasChosenMethod(LayerId layer) const
{
    return !m_plan.method.empty() || !choicesOf(layer).method.empty();
}

std::optional<Proposal> Units::importedEntryOf(LayerId layer) const
{
    return entryFor(unitOf(layer), m_graph.nameOf(ownerOf(layer)));
}

Scheme Units::inheritedSchemeOf(LayerId layer) const
{
    const auto entry = importedEntryOf(layer);
    if (!entry || entry->quantizer.grid.type == keptFloat || !isPlaced(layer))
        return placedSchemeOf(layer);
    Scheme scheme = importedScheme(*entry, m_plan.scheme);
    if (!entry->dynamic)
        scheme.granularity = m_plan.scheme.granularity;
    return scheme;
}

Scheme Units::schemeOf(LayerId layer) const
{
    const auto& own = choicesOf(layer).scheme;
    return own ? *own : inheritedSchemeOf(layer);
}

std::optional<Scheme> Units::fallbackSchemeOf(LayerId layer) const
{
    if (unitOf(layer).choice.file()) {
        const auto entry = importedEntryOf(layer);
        if (!entry || entry->regions || entry->quantizer.grid.type == keptFloat)
            return std::nullopt;
    }
    const Scheme scheme = schemeOf(layer);
    if (scheme.type.bits >= 16)
        return std::nullopt;
    return m_plan.fallback().toFloat ? withType(scheme, keptFloat) : widened(scheme);
}

} // namespace calibscope
