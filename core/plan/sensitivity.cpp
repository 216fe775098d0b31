#include "core/plan/sensitivity.h"

#include "core/base/numbers.h"
#include "core/base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>

namespace calibscope {
namespace {

size_t countFrom(std::string_view amount, size_t total)
{
    if (const auto count = parseInteger(amount); count && *count >= 0)
        return static_cast<size_t>(*count);
    const auto percent =
        amount.ends_with('%') ? parseTypedNumber(amount.substr(0, amount.size() - 1)) : std::nullopt;
    if (!percent || *percent < 0 || *percent > 100)
        throw UsageError(
            fmt::format("'{}' is neither a number of layers, such as 5, nor a share, such as 10%.", amount));
    return static_cast<size_t>(std::floor(*percent * static_cast<double>(total) / 100));
}

/// Empty if it is wide already, or has an imported entry that a scheme would not change.
std::optional<Scheme> widerScheme(const Units& units, LayerId layer)
{
    if (units.unitOf(layer).choice.file()) {
        const auto entry = units.importedEntryOf(layer);
        if (!entry || entry->regions || entry->quantizer.grid.type == keptFloat)
            return std::nullopt;
    }
    const Scheme scheme = units.schemeOf(layer);
    return scheme.type.bits < 16 ? std::optional(widened(scheme)) : std::nullopt;
}

} // namespace

bool Harm::holdsFor(const Scheme& scheme) const
{
    return !measuredWith || (measuredWith->type == scheme.type && measuredWith->symmetric == scheme.symmetric &&
                             measuredWith->granularity == scheme.granularity);
}

std::vector<LayerId> byHarm(const Sensitivity& sensitivity, const Graph& graph, const Units& units)
{
    std::vector<LayerId> layers;
    for (const LayerId layer : graph.layers()) {
        if (sensitivity.contains(graph.nameOf(layer)) && units.ownerOf(layer) == layer)
            layers.push_back(layer);
    }
    std::ranges::stable_sort(layers, std::greater(),
                             [&](LayerId layer) { return sensitivity.at(graph.nameOf(layer)).error; });
    return layers;
}

std::vector<LayerId> widenMostHarmful(PlanEditor& editor, const Sensitivity& sensitivity, std::string_view amount)
{
    const Units units = editor.units();
    const std::vector<LayerId> ranked = byHarm(sensitivity, editor.graph(), units);
    const size_t budget = countFrom(trimmed(amount), ranked.size());
    std::vector<LayerId> layers;
    std::vector<std::pair<LayerId, Scheme>> schemes;
    std::unordered_set<UnitId> taken;
    for (const LayerId layer : ranked) {
        const ScaleUnit unit = units.unitOf(layer);
        const auto wider = widerScheme(units, layer);
        if (!wider || layers.size() + unit.calibratedOn.size() > budget || !taken.insert(unit.id).second)
            continue;
        schemes.emplace_back(layer, *wider);
        std::ranges::copy(unit.calibratedOn, std::back_inserter(layers));
    }
    editor.setSchemes(schemes);
    return layers;
}

} // namespace calibscope
