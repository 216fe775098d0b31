// Paddle's `scale_dict` as JSON: {"x": 2.54}. What Paddle calls a scale is the threshold.
#include "core/base/json.h"
#include "core/formats/scales/common.h"

#include <fmt/core.h>

#include <algorithm>

namespace calibscope {
namespace {

std::string write(const ScaleTable& table, std::string_view)
{
    const scales::Demands demands(table, "Paddle's scale dictionary");
    demands.noFloat();
    demands.perTensor();
    demands.each([](const ScaleEntry& entry) { return entry.type().family == NumberType::Signed; },
                 "an unsigned or float8 type", "Use a signed integer type");
    demands.oneType();
    demands.zeroPointZero();
    Json thresholds = Json::object();
    for (const ScaleEntry& entry : table.entries)
        appendMember(thresholds, entry.layer, scales::thresholdOf(entry.candidate->quantizer));
    return jsonText(thresholds);
}

std::string advise(const ScaleTable& table)
{
    return fmt::format(
        "Use it with activation_bits={}. Paddle's scale_dict replaces the thresholds of the weights "
        "too, so add Paddle's own for those.",
        table.entries.front().type().bits);
}

std::optional<ScaleRules> read(const ScaleFile& file)
{
    const auto members = file.json ? file.json->members() : decltype(file.json->members())();
    const auto isThreshold = [](const auto& member) {
        return member.second.isNumber() ||
               (member.second.isList() && std::ranges::all_of(member.second.items(), &JsonNode::isNumber));
    };
    if (members.empty() || !std::ranges::all_of(members, isThreshold))
        return std::nullopt;
    ScaleRules rules;
    for (const auto& [name, entry] : members) {
        const std::vector<JsonNode> thresholds = entry.oneOrMore();
        const auto rule = [threshold = thresholds[0].number()](const Scheme& scheme) {
            return scales::proposalOf(scales::quantizerAtThreshold(threshold, scheme.type.bits));
        };
        rules[name] = thresholds.size() == 1 ? rule : scales::channelsWithoutAxis();
    }
    return rules;
}

} // namespace

ScaleFormat paddleFormat()
{
    return {"paddle", "Paddle scale dictionary", "json", write, read, advise};
}

} // namespace calibscope
