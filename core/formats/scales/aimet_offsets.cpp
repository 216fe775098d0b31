// AIMET and QNN encodings 0.6.1 and 1.0.0. Both count on an unsigned grid, with `offset = qmin - zero point`.
#include "core/base/json.h"
#include "core/base/numbers.h"
#include "core/formats/scales/common.h"

#include <algorithm>
#include <cmath>

namespace calibscope {
namespace {

void checkExpressible(const ScaleTable& table, std::string_view format)
{
    const scales::Demands demands(table, format);
    demands.each([](const ScaleEntry& entry) { return !entry.candidate->groups; },
                 "the axis of a scale for each channel", "Use one scale for each tensor, or version 2.0.0");
    demands.each([](const ScaleEntry& entry) { return entry.type().isInteger() && entry.type().bits >= 4; },
                 "float8, or fewer than 4 bits", "Change their type, or use version 2.0.0");
}

/// AIMET rejects a float entry of 32 bits, and QNN would quantize a tensor that has none.
int bitsOf(const ScaleEntry& entry)
{
    return entry.candidate ? entry.type().bits : 16;
}

std::string advise(const ScaleTable& table)
{
    const bool keepsFloat = std::ranges::count(table.entries, keptFloat, &ScaleEntry::type) > 0;
    return keepsFloat ? "Layers that stay float are written as float16, the widest that AIMET loads." : "";
}

int offsetOf(const ScaleEntry& entry)
{
    return scales::wholeGrid(entry.type()).qmin - entry.candidate->quantizer.zeroPoint;
}

bool isCentred(const ScaleEntry& entry)
{
    return entry.type().family == NumberType::Signed && entry.isSymmetric();
}

std::string write061(const ScaleTable& table, std::string_view)
{
    checkExpressible(table, "AIMET 0.6.1");
    Json activations = Json::object();
    for (const ScaleEntry& entry : table.entries) {
        Json encoding{{"dtype", entry.candidate ? "int" : "float"}, {"bitwidth", bitsOf(entry)}};
        if (entry.candidate) {
            const double scale = entry.candidate->quantizer.scale;
            // A JSON true would be read as asymmetric.
            encoding["is_symmetric"] = isCentred(entry) ? "True" : "False";
            encoding["scale"] = scale;
            encoding["offset"] = offsetOf(entry);
            encoding["min"] = scale * offsetOf(entry);
            encoding["max"] = scale * (offsetOf(entry) + scales::wholeGrid(entry.type()).steps());
        }
        appendMember(activations, entry.layer, Json::array({encoding}));
    }
    return jsonText({{"version", "0.6.1"},
                     {"param_encodings", Json::object()},
                     {"activation_encodings", std::move(activations)}});
}

std::string write100(const ScaleTable& table, std::string_view)
{
    checkExpressible(table, "AIMET 1.0.0");
    Json activations = Json::array();
    for (const ScaleEntry& entry : table.entries) {
        Json& encoding = activations.emplace_back(Json{{"name", entry.layer},
                                                       {"enc_type", "PER_TENSOR"},
                                                       {"dtype", entry.candidate ? "INT" : "FLOAT"},
                                                       {"bw", bitsOf(entry)}});
        if (entry.candidate) {
            encoding["is_sym"] = isCentred(entry);
            encoding["scale"] = Json::array({entry.candidate->quantizer.scale});
            encoding["offset"] = Json::array({offsetOf(entry)});
        }
    }
    return jsonText({{"version", "1.0.0"},
                     {"param_encodings", Json::array()},
                     {"activation_encodings", std::move(activations)}});
}

ScaleRule ruleFrom(const JsonNode& bits, bool symmetric, float scale, int offset)
{
    if (bits.number() > 16)
        return scales::refusal("The file gives this layer more than 16 bits");
    const Grid centred = scales::wholeGrid(scales::integerType(true, bits));
    if (symmetric && offset == centred.qmin)
        return scales::fixedScale({centred, scale});
    return scales::fixedScale({scales::wholeGrid(scales::integerType(false, bits)), scale, -offset});
}

ScaleRule rule061(const JsonNode& list)
{
    const std::vector<JsonNode> encodings = list.oneOrMore();
    const JsonNode& encoding = encodings[0];
    if (encoding["dtype"].text() == "float")
        return scales::staysFloat();
    if (encodings.size() > 1)
        return scales::channelsWithoutAxis();
    const float scale = encoding["scale"] ? scales::scaleFrom(encoding["scale"])
                                          : toFloat((encoding["max"].number() - encoding["min"].number()) /
                                                    (std::exp2(encoding["bitwidth"].number(1, 64)) - 1));
    int offset = scales::zeroPointFrom(encoding["offset"]);
    // PPQ writes the offset with the wrong sign, and its `min` is right.
    if (const double steps = encoding["min"] ? encoding["min"].number() / scale : NAN;
        std::abs(steps) < 65536 && (offset > 0 || !encoding["offset"] || std::abs(steps - offset) > 1))
        offset = static_cast<int>(std::lround(steps));
    const JsonNode symmetric = encoding["is_symmetric"];
    return ruleFrom(encoding["bitwidth"], symmetric.isText() ? symmetric.text() == "True" : symmetric.flag(),
                    scale, offset);
}

ScaleRule rule100(const JsonNode& encoding)
{
    if (encoding["dtype"].text() == "FLOAT")
        return scales::staysFloat();
    const std::vector<JsonNode> steps = encoding["scale"].oneOrMore();
    if (steps.size() > 1)
        return scales::channelsWithoutAxis();
    const JsonNode offset = encoding["offset"].oneOrMore()[0];
    offset.require(bool(offset), "given");
    return ruleFrom(encoding["bw"], encoding["is_sym"].flag(), scales::scaleFrom(steps[0]),
                    scales::zeroPointFrom(offset));
}

constexpr std::array sections{"param_encodings", "activation_encodings"};

std::optional<ScaleRules> read061(const ScaleFile& file)
{
    if (!file.json || !(*file.json)["activation_encodings"].isObject())
        return std::nullopt;
    ScaleRules rules;
    for (const char* section : sections) {
        for (const auto& [name, list] : (*file.json)[section].members())
            rules[name] = rule061(list);
    }
    return rules;
}

std::optional<ScaleRules> read100(const ScaleFile& file)
{
    if (!file.json || !(*file.json)["activation_encodings"].isList() ||
        (*file.json)["version"].text().starts_with("2."))
        return std::nullopt;
    ScaleRules rules;
    for (const char* section : sections) {
        for (const JsonNode& encoding : (*file.json)[section].items())
            scales::addNamed(rules, encoding["name"], rule100(encoding));
    }
    return rules;
}

} // namespace

ScaleFormat aimet061Format()
{
    return {"aimet-0.6.1", "AIMET and QNN encodings 0.6.1", "encodings", write061, read061, advise};
}

ScaleFormat aimet100Format()
{
    return {"aimet-1.0.0", "AIMET and QNN encodings 1.0.0", "encodings", write100, read100, advise};
}

} // namespace calibscope
