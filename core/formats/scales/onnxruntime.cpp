// ONNX Runtime's tensor overrides: {"x": [{"scale": 0.02, "zero_point": 100}]}. They name no type.
#include "core/base/json.h"
#include "core/formats/scales/common.h"

#include <fmt/core.h>

#include <algorithm>

namespace calibscope {
namespace {

std::string write(const ScaleTable& table, std::string_view)
{
    const scales::Demands demands(table, "An ONNX Runtime overrides file");
    demands.noFloat();
    demands.perTensor();
    demands.typeAmong({"int8", "uint8", "int16", "uint16"});
    demands.oneType();
    Json json = Json::object();
    for (const ScaleEntry& entry : table.entries) {
        const Quantizer& quantizer = entry.candidate->quantizer;
        appendMember(json, entry.layer,
                     Json::array({Json{{"scale", quantizer.scale}, {"zero_point", quantizer.zeroPoint}}}));
    }
    return jsonText(json);
}

std::string advise(const ScaleTable& table)
{
    return fmt::format("Quantize with --activation_type q{} --qdq_keep_removable_activations. Without the latter, "
                       "ONNX Runtime deletes each ReLU, even where the grid holds negative values.",
                       nameOf(table.entries.front().type()));
}

/// The scheme's type, if the file's zero points allow that. Else they tell: a signed file has negative ones after
/// its first ReLU.
NumberType guessType(int least, int most, const Scheme& scheme)
{
    const NumberType asked = scheme.type;
    if (!scheme.symmetric && asked.bits >= 8 && least >= gridOf(scheme).qmin && most <= gridOf(scheme).qmax)
        return asked;
    NumberType type =
        asked.isInteger() && asked.bits == 16
            ? asked
            : NumberType{asked.family == NumberType::Unsigned ? asked.family : NumberType::Signed, 8};
    if (least < 0 || most > 0)
        type.family = least < 0 ? NumberType::Signed : NumberType::Unsigned;
    const Grid grid = scales::wholeGrid(type);
    return {type.family, least < grid.qmin || most > grid.qmax ? 16 : type.bits};
}

std::optional<ScaleRules> read(const ScaleFile& file)
{
    const auto members = file.json ? file.json->members() : decltype(file.json->members())();
    const auto isOverride = [](const auto& member) {
        return member.second.isList() && std::ranges::all_of(member.second.items(), &JsonNode::isObject);
    };
    if (members.empty() || !std::ranges::all_of(members, isOverride))
        return std::nullopt;

    int least = 0;
    int most = 0;
    for (const auto& [name, list] : members) {
        if (const auto entries = list.items(); entries.size() == 1) {
            least = std::min(least, scales::zeroPointFrom(entries[0]["zero_point"]));
            most = std::max(most, scales::zeroPointFrom(entries[0]["zero_point"]));
        }
    }
    ScaleRules rules;
    for (const auto& [name, list] : members) {
        const auto entries = list.items();
        if (entries.size() != 1 || !entries[0]["scale"] || entries[0]["axis"]) {
            rules[name] = scales::refusal("The file gives no single scale for this layer");
            continue;
        }
        rules[name] = [=, scale = scales::scaleFrom(entries[0]["scale"]),
                       zeroPoint = scales::zeroPointFrom(entries[0]["zero_point"])](const Scheme& scheme) {
            const NumberType type = guessType(least, most, scheme);
            Proposal proposal = scales::proposalOf({scales::wholeGrid(type), scale, zeroPoint});
            if (type != scheme.type)
                proposal.notes.push_back(fmt::format("The file names no type. It is taken for {}.", nameOf(type)));
            return proposal;
        };
    }
    return rules;
}

} // namespace

ScaleFormat onnxRuntimeFormat()
{
    return {"onnxruntime", "ONNX Runtime overrides", "json", write, read, advise};
}

} // namespace calibscope
