// AIMET and QNN encodings 0.6.1 and 1.0.0. Both count on an unsigned grid, with `offset = qmin - zero point`.
#include "core/base/json.h"
#include "core/base/numbers.h"
#include "core/formats/scales/common.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace calibscope {
namespace {

void checkExpressible(const ScaleTable& table, std::string_view format)
{
    const scales::Demands demands(table, format);
    demands.each([](const ScaleEntry& entry) { return !entry.candidate->regions; },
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
    const Grid centred = scales::wholeGrid(scales::integerType(true, bits));
    if (symmetric && offset == centred.qmin)
        return scales::fixedScale({centred, scale});
    return scales::fixedScale({scales::wholeGrid(scales::integerType(false, bits)), scale, -offset});
}

ScaleRule rule061(const JsonNode& list)
{
    const auto encodings = list.oneOrMore();
    const JsonNode encoding = encodings[0];
    if (encoding["dtype"].text() == "float")
        return scales::staysFloat();
    if (encodings.size() > 1)
        return scales::channelsWithoutAxis();
    scales::requireSupportedWidth(encoding["bitwidth"]);
    if (!encoding["scale"] && !encoding["max"])
        refuse("The file gives this layer a bit width, but no scale or range");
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
    const auto steps = encoding["scale"].oneOrMore();
    if (steps.size() > 1)
        return scales::channelsWithoutAxis();
    scales::requireSupportedWidth(encoding["bw"]);
    const JsonNode offset = encoding["offset"].oneOrMore()[0];
    offset.require(bool(offset), "given");
    return ruleFrom(encoding["bw"], encoding["is_sym"].flag(), scales::scaleFrom(steps[0]),
                    scales::zeroPointFrom(offset));
}

bool isByModule(const JsonNode& entry)
{
    return entry.isObject() && (entry["input"] || entry["output"]);
}

/// aimet-torch's own file has the encodings of each module's inputs and outputs, by position. They get the names
/// that a capture gives: "fc", "rnn[1]", "fc:input".
void addModule(const std::string& module, const JsonNode& entry, ScaleRules& rules)
{
    for (const auto& [side, stem] : {std::pair("output", module), {"input", module + ":input"}}) {
        const JsonNode encodings = entry[side];
        if (encodings && !encodings.isObject()) {
            rules.add(stem, [&]() -> ScaleRule { encodings.reject("must be an object"); });
            continue;
        }
        bool several = false;
        encodings.forEachMember([&](const std::string& position, const JsonNode&) { several |= position != "0"; });
        encodings.forEachMember([&](const std::string& position, const JsonNode& encoding) {
            rules.add(several ? fmt::format("{}[{}]", stem, position) : stem, [&] { return rule061(encoding); });
        });
    }
}

/// The layout tells the version, section by section: aimet-torch mixes them.
void readSections(const JsonNode& root, ScaleRules& rules)
{
    for (const char* section : {"param_encodings", "activation_encodings"}) {
        if (root[section].isList()) {
            for (const JsonNode& encoding : root[section].items())
                rules.addNamed(encoding, rule100);
            continue;
        }
        root[section].forEachMember([&](const std::string& name, const JsonNode& entry) {
            if (isByModule(entry))
                addModule(name, entry, rules);
            else
                rules.add(name, [&] { return rule061(entry); });
        });
    }
}

bool read061(const ScaleFile& file, ScaleRules& rules)
{
    if (!file.json || !(*file.json)["activation_encodings"].isObject())
        return false;
    readSections(*file.json, rules);
    return true;
}

bool read100(const ScaleFile& file, ScaleRules& rules)
{
    if (!file.json || !(*file.json)["activation_encodings"].isList() ||
        (*file.json)["version"].text().starts_with("2."))
        return false;
    readSections(*file.json, rules);
    return true;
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
