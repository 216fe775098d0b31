#include "core/plan/import_schemes.h"

#include <algorithm>

namespace calibscope {
namespace {

std::optional<Scheme> schemeOfEntry(const ImportedScales& file, const std::string& layer, const Scheme& asked)
{
    const auto entry = file.findEntry(layer, asked);
    if (!entry)
        return std::nullopt;
    Scheme scheme = importedScheme(*entry, asked);
    if (!scheme.isDynamic())
        scheme.granularity = asked.granularity;
    scheme.fullRange &= scheme.symmetric;
    return scheme.type == keptFloat ? std::nullopt : std::optional(scheme);
}

} // namespace

std::optional<Scheme> usualSchemeOf(const ImportedScales& file, const Scheme& asked)
{
    using Tally = std::pair<Scheme, size_t>;
    std::vector<Tally> tallies;
    for (const auto& [layer, rule] : file.byLayer) {
        if (const auto scheme = schemeOfEntry(file, layer, asked)) {
            const auto known = std::ranges::find(tallies, *scheme, &Tally::first);
            ++(known != tallies.end() ? *known : tallies.emplace_back(*scheme, 0)).second;
        }
    }
    return tallies.empty() ? std::nullopt
                           : std::optional(std::ranges::max_element(tallies, {}, &Tally::second)->first);
}

void adoptSchemesOf(const ImportedScales& file, PlanEditor& editor)
{
    Plan& plan = editor.plan();
    const std::optional<Scheme> usual = usualSchemeOf(file, plan.scheme);
    if (!usual)
        return;
    plan.scheme = *usual;
    std::vector<std::pair<LayerId, Scheme>> departures;
    for (const Units units = editor.units(); const LayerId layer : editor.graph().layers()) {
        const auto scheme = schemeOfEntry(file, editor.graph().nameOf(layer), *usual);
        // An asymmetric grid may happen to have the zero point 0.
        const bool fits = !scheme || (scheme->type == usual->type && (scheme->symmetric || !usual->symmetric));
        if (!fits && units.ownerOf(layer) == layer && units.isPlaced(layer) && !units.unitOf(layer).ownScheme)
            departures.emplace_back(layer, *scheme);
    }
    editor.setSchemes(departures);
}

} // namespace calibscope
