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

} // namespace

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
    std::vector<std::pair<LayerId, Scheme>> schemes;
    std::unordered_set<UnitId> seen;
    for (const LayerId layer : ranked) {
        if (!units.fallbackSchemeOf(layer) || !seen.insert(units.idOf(layer)).second)
            continue;
        const size_t before = schemes.size();
        for (const ScaleUnit unit = units.unitOf(layer); const LayerId member : unit.calibratedOn) {
            if (const auto wider = units.fallbackSchemeOf(member))
                schemes.emplace_back(member, *wider);
        }
        if (schemes.size() > budget)
            schemes.resize(before);
    }
    editor.setSchemes(schemes);
    std::vector<LayerId> layers;
    std::ranges::copy(schemes | std::views::keys, std::back_inserter(layers));
    return layers;
}

} // namespace calibscope
