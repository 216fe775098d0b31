// Our own format. resources/schemas/scales.schema.json defines it.
#include "core/formats/candidate_json.h"
#include "core/formats/scales/common.h"

namespace calibscope {
namespace {

constexpr std::string_view formatName = "calibscope-scales";
constexpr int formatVersion = 1;

Json entryToJson(const ScaleEntry& entry)
{
    if (!entry.candidate)
        return {{"type", nameOf(keptFloat)}};
    const Grid& grid = entry.candidate->quantizer.grid;
    Json json{
        {"type", nameOf(grid.type)}, {"qmin", grid.qmin}, {"qmax", grid.qmax}, {"symmetric", entry.isSymmetric()}};
    addCandidateNumbers(json, *entry.candidate);
    if (!entry.candidate->notes.empty())
        json["notes"] = entry.candidate->notes;
    return json;
}

std::string write(const ScaleTable& table, std::string_view)
{
    Json layers = Json::object();
    for (const ScaleEntry& entry : table.entries)
        appendMember(layers, entry.layer, entryToJson(entry));
    return jsonText({{"format", formatName}, {"version", formatVersion}, {"layers", std::move(layers)}});
}

Grid gridFrom(const JsonNode& entry)
{
    return scales::storedGrid(scales::typeFrom(entry["type"]), [&](const char* key, int least, int most) {
        return entry[key].integer<int>(least, most).value_or(least);
    });
}

ScaleRule ruleFrom(const JsonNode& entry)
{
    const Grid grid = gridFrom(entry);
    if (grid.type == keptFloat)
        return scales::staysFloat();
    const Granularity granularity = scales::granularityFrom(entry);
    if (granularity.perTensor())
        return scales::fixedScale(
            {grid, scales::scaleFrom(entry["scale"]), scales::zeroPointFrom(entry["zero_point"])});
    return scales::fixedScales(granularity, scales::quantizersFrom(grid, entry["scale"], entry["zero_point"]));
}

bool read(const ScaleFile& file, ScaleRules& rules)
{
    if (!file.json || !(*file.json)["format"].isText())
        return false;
    file.json->requireFormat(formatName, formatVersion);
    rules.addMembers((*file.json)["layers"], ruleFrom);
    return true;
}

} // namespace

ScaleFormat jsonFormat()
{
    return {"json", "calibscope scales", "json", write, read};
}

} // namespace calibscope
