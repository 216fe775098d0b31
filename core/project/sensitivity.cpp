#include "core/project/sensitivity.h"

#include "core/base/json_reader.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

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

Sensitivity parseSensitivity(std::string_view text)
{
    const JsonNode root = JsonNode::parse(text);
    root.requireFormat("calibscope-sensitivity", 1);
    Sensitivity sensitivity;
    root["layers"].forEachMember([&](const std::string& name, const JsonNode& layer) {
        sensitivity[name] = layer["error"].number();
        layer["error"].require(sensitivity[name] >= 0, "0 or more");
    });
    root["layers"].require(!sensitivity.empty(), "an object with at least one layer");
    return sensitivity;
}

LayerNames byHarm(const Sensitivity& sensitivity, const Dump& dump, const Plan& plan)
{
    LayerNames names;
    for (const Layer& layer : dump.layers) {
        if (const std::string& name = layer.info.name; sensitivity.contains(name) && plan.ownerOf(name) == name)
            names.push_back(name);
    }
    std::ranges::stable_sort(names, std::greater(), [&](const std::string& name) { return sensitivity.at(name); });
    return names;
}

LayerNames widenMostHarmful(Plan& plan, const Sensitivity& sensitivity, const Dump& dump, std::string_view amount)
{
    const LayerNames ranked = byHarm(sensitivity, dump, plan);
    const size_t budget = countFrom(trimmed(amount), ranked.size());
    LayerNames names;
    for (const std::string& name : ranked) {
        const LayerNames* group = plan.groupOf(name);
        const LayerNames members = group ? *group : LayerNames{name};
        if (plan.schemeFor(name).type.bits >= 16 || names.size() + members.size() > budget)
            continue;
        plan.setScheme(members, widened);
        names.insert(names.end(), members.begin(), members.end());
    }
    return names;
}

} // namespace calibscope
