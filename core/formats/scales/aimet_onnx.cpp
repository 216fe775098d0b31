// AIMET and QNN encodings 2.0.0, which mirror ONNX's QuantizeLinear.
#include "core/base/json.h"
#include "core/formats/scales/common.h"

#include <fmt/core.h>

namespace calibscope {
namespace {

std::string onnxNameOf(NumberType type)
{
    return type.isInteger() ? nameOf(type) : type.family == NumberType::E4M3 ? "float8e4m3fn" : "float8e5m2";
}

std::optional<NumberType> typeNamed(const std::string& name)
{
    for (const NumberType type : {NumberType{NumberType::E4M3}, NumberType{NumberType::E5M2}}) {
        if (name == onnxNameOf(type))
            return type;
    }
    try {
        return parseNumberType(name);
    } catch (const UsageError&) {
        return std::nullopt;
    }
}

Json encodingOf(const ScaleEntry& entry)
{
    const Candidate& candidate = *entry.candidate;
    Json json{{"name", entry.layer},
              {"output_dtype", onnxNameOf(entry.type())},
              {"y_scale", candidate.quantizer.scale},
              {"y_zero_point", candidate.quantizer.zeroPoint}};
    if (candidate.regions) {
        json["y_scale"] = json["y_zero_point"] = Json::array();
        for (const Quantizer& quantizer : candidate.regions->quantizers) {
            json["y_scale"].push_back(quantizer.scale);
            json["y_zero_point"].push_back(quantizer.zeroPoint);
        }
        json["axis"] = *candidate.regions->granularity.axis;
    }
    if (entry.isSymmetric() && entry.type().family != NumberType::Unsigned)
        json.erase("y_zero_point");
    return json;
}

std::string write(const ScaleTable& table, std::string_view)
{
    const scales::Demands demands(table, "AIMET 2.0.0");
    demands.typeAmong(
        {"int2", "uint2", "int4", "uint4", "int8", "uint8", "int16", "uint16", "fp8-e4m3", "fp8-e5m2"});
    demands.each(
        [](const ScaleEntry& entry) {
            return !entry.candidate->regions || entry.candidate->regions->granularity.axis;
        },
        "calibscope's blocks", "Use one scale for each tensor or channel");
    // A tensor without an encoding stays float.
    Json encodings = Json::array();
    for (const ScaleEntry& entry : table.entries) {
        if (entry.candidate)
            encodings.push_back(encodingOf(entry));
    }
    return jsonText({{"version", "2.0.0"}, {"encodings", std::move(encodings)}});
}

ScaleRule ruleFrom(const JsonNode& encoding)
{
    const std::optional<NumberType> type = typeNamed(encoding["output_dtype"].text());
    if (!type || type == keptFloat)
        refuse(fmt::format("The file gives this layer the type '{}'", encoding["output_dtype"].text()));
    if (encoding["y_scale"].isObject() || encoding["per_block_int_scale"] || encoding["block_size"])
        refuse("The file has block scales or two levels of scales here, which are not supported");
    const auto quantizers =
        scales::quantizersFrom(scales::wholeGrid(*type), encoding["y_scale"], encoding["y_zero_point"]);
    if (quantizers.size() == 1)
        return scales::fixedScale(quantizers[0]);
    return scales::fixedScales({encoding["axis"].integer<int>(-64, 63).value_or(1)}, quantizers);
}

bool read(const ScaleFile& file, ScaleRules& rules)
{
    if (!file.json || !(*file.json)["version"].isText() || !(*file.json)["version"].text().starts_with("2."))
        return false;
    for (const char* section : {"encodings", "param_encodings", "activation_encodings"}) {
        for (const JsonNode& encoding : (*file.json)[section].items())
            rules.addNamed(encoding, ruleFrom);
    }
    return true;
}

} // namespace

ScaleFormat aimet200Format()
{
    return {"aimet-2.0.0", "AIMET and QNN encodings 2.0.0", "encodings", write, read};
}

} // namespace calibscope
