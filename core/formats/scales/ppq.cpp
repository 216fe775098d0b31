// PPQ's range JSON, {"act_quant_info": {"x": 2.54}}, holds thresholds. Its two config files are only read.
#include "core/base/json.h"
#include "core/formats/scales/common.h"

namespace calibscope {
namespace {

std::string write(const ScaleTable& table, std::string_view)
{
    const scales::Demands demands(table, "PPQ's range JSON");
    demands.noFloat();
    demands.perTensor();
    demands.typeAmong({"int8"});
    demands.zeroPointZero();
    Json thresholds = Json::object();
    for (const ScaleEntry& entry : table.entries)
        appendMember(thresholds, entry.layer, scales::thresholdOf(entry.candidate->quantizer));
    return jsonText({{"act_quant_info", std::move(thresholds)}});
}

ScaleRule ruleFrom(const JsonNode& values, const JsonNode& bits, const JsonNode& least, const JsonNode& most)
{
    if (bits.number() > 16)
        return scales::refusal("The file gives this layer more than 16 bits");
    Grid grid = scales::wholeGrid(scales::integerType(least.number() < 0, bits));
    if (least.number() < grid.qmin || most.number() > grid.qmax)
        return scales::refusal("The file gives this layer a grid that is no integer type's");
    grid.qmin = *least.integer<int>(grid.qmin, 0);
    grid.qmax = *most.integer<int>(1, grid.qmax);
    const auto quantizers = scales::quantizersFrom(grid, values["scale"], values["zero_point"]);
    return quantizers.size() == 1 ? scales::fixedScale(quantizers[0]) : scales::channelsWithoutAxis();
}

/// By operator and then by variable. Each variable points to the one whose values count.
ScaleRules readConfigs(const JsonNode& root)
{
    ScaleRules rules;
    for (const auto& [operation, variables] : root["configs"].members()) {
        for (const auto& [name, config] : variables.members()) {
            const JsonNode values = root["values"][config["dominator"].digits()];
            if (!values)
                rules.try_emplace(name, scales::staysFloat());
            else
                rules[name] = ruleFrom(values, config["bit_width"], config["quant_min"], config["quant_max"]);
        }
    }
    return rules;
}

std::optional<ScaleRules> read(const ScaleFile& file)
{
    if (!file.json)
        return std::nullopt;
    const JsonNode& root = *file.json;
    if (root["configs"].isObject() && root["values"].isObject())
        return readConfigs(root);
    if (!root["act_quant_info"].isObject() && !root["quant_info"].isObject())
        return std::nullopt;
    ScaleRules rules;
    for (const auto& [name, threshold] : root["act_quant_info"].members())
        rules[name] = scales::fixedScale(scales::quantizerAtThreshold(threshold.number(), 8));
    for (const auto& [name, info] : root["quant_info"].members())
        rules[name] = ruleFrom(info, info["bit_width"], info["q_min"], info["q_max"]);
    return rules;
}

} // namespace

ScaleFormat ppqFormat()
{
    return {"ppq", "PPQ ranges", "json", write, read};
}

} // namespace calibscope
