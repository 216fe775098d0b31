// Our own format. resources/schemas/scales.schema.json defines it.
#include "core/formats/candidate_json.h"
#include "core/formats/scales/common.h"

#include <cfloat>

namespace calibscope {
namespace {

constexpr std::string_view formatName = "calibscope-scales";
constexpr int newestVersion = 2;

Json scaleToJson(const ScaleEntry& entry)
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

Json entryToJson(const ScaleEntry& entry)
{
    Json json = scaleToJson(entry);
    if (entry.weights)
        json["weights"] = nameOf(*entry.weights);
    if (entry.factors.alpha)
        json["alpha"] = *entry.factors.alpha;
    if (entry.factors)
        json["smoothing"] = *entry.factors.shared;
    if (!entry.channelMeans.empty())
        json["channel_means"] = std::vector(entry.channelMeans.begin(), entry.channelMeans.end());
    return json;
}

Json plannerToJson(const PlannerRecord& planner)
{
    Json curve = Json::array();
    for (const NamedPoint& point : planner.curve)
        curve.push_back(
            {{"fallback_share", point.share}, {"predicted_error", point.error}, {"layers", point.layers}});
    return {{"fallback_share", planner.chosen.share},
            {"fallback_layers", planner.chosen.layers},
            {"curve", std::move(curve)}};
}

/// Whether a reader of version 1 would build the wrong model from it.
bool needsVersion2(const ScaleEntry& entry)
{
    return entry.factors || (entry.candidate && (entry.candidate->dynamic || entry.weights == WeightType::Float));
}

std::string write(const ScaleTable& table, std::string_view)
{
    Json json{{"format", formatName}, {"version", std::ranges::any_of(table.entries, needsVersion2) ? 2 : 1}};
    if (table.placement == Placement::Compute) {
        json["placement"] = nameOf(table.placement);
        if (table.target)
            json["target"] = table.target->id;
    }
    addModelError(json, table.predicted);
    if (table.planner)
        json["planner"] = plannerToJson(*table.planner);
    Json& layers = json["layers"] = Json::object();
    for (const ScaleEntry& entry : table.entries) {
        Json layer = entryToJson(entry);
        if (!entry.candidate && table.predicted)
            addPrediction(layer, Prediction{});
        appendMember(layers, entry.layer, std::move(layer));
    }
    return jsonText(json);
}

Grid gridFrom(const JsonNode& entry)
{
    return scales::storedGrid(scales::typeFrom(entry["type"]), [&](const char* key, int least, int most) {
        return entry[key].integer<int>(least, most).value_or(least);
    });
}

ScaleRule dynamicRuleFrom(const JsonNode& entry, const Grid& grid)
{
    const bool symmetric = entry["symmetric"].flag(grid.type.family != NumberType::Unsigned);
    entry["symmetric"].require(symmetric || grid.type.isInteger(), "true for a type without a zero point");
    Proposal proposal{.quantizer = {grid}, .dynamic = DynamicQuantizer{grid, symmetric}};
    if (const JsonNode rule = entry["mx_scale"]; rule && grid.type.isMx()) {
        proposal.dynamic->mxCeil = rule.text() == mxScaleName(true);
        rule.require(rule.text() == mxScaleName(proposal.dynamic->mxCeil), "floor or ceil");
    }
    if (proposal.hasRange()) {
        const double global = entry["global_scale"].number(leastGlobalScale, FLT_MAX / nvfp4Span * (1 + 1e-6));
        proposal.dynamic->globalScale = static_cast<float>(global);
        proposal.range = {-global * nvfp4Span, global * nvfp4Span};
    }
    return [proposal](const Scheme&) { return proposal; };
}

ScaleRule scaleRuleFrom(const JsonNode& entry)
{
    const Grid grid = gridFrom(entry);
    if (grid.type == keptFloat)
        return scales::staysFloat();
    const Granularity granularity = scales::granularityFrom(entry);
    if (granularity.perToken || grid.type.hasBlocks())
        return dynamicRuleFrom(entry, grid);
    if (granularity.perTensor())
        return scales::fixedScale(
            {grid, scales::scaleFrom(entry["scale"]), scales::zeroPointFrom(entry["zero_point"])});
    return scales::fixedScales(granularity, scales::quantizersFrom(grid, entry["scale"], entry["zero_point"]));
}

Factors factorsFrom(const JsonNode& entry)
{
    const JsonNode list = entry["smoothing"];
    if (!list)
        return {};
    std::vector<float> values;
    for (const JsonNode& factor : list.items())
        values.push_back(static_cast<float>(factor.number(FLT_MIN, FLT_MAX)));
    list.require(!values.empty(), "a list with a factor for each channel");
    return {std::make_shared<const std::vector<float>>(std::move(values)),
            entry["alpha"] ? std::optional(entry["alpha"].number(0, 1)) : std::nullopt};
}

RecipeChange recipeFrom(const JsonNode& entry)
{
    RecipeChange recipe;
    try {
        if (entry["weights"])
            recipe.weights = parseWeightType(entry["weights"].text());
    } catch (const UsageError&) {
        entry["weights"].reject("must be int8, int8-full or float");
    }
    if (entry["channel_means"])
        recipe.biasCorrection = true;
    return recipe;
}

ScaleRule ruleFrom(const JsonNode& entry)
{
    const ScaleRule scale = scaleRuleFrom(entry);
    const Factors factors = gridFrom(entry).type == keptFloat ? Factors{} : factorsFrom(entry);
    return [scale, factors, recipe = recipeFrom(entry)](const Scheme& scheme) {
        Proposal proposal = scale(scheme);
        proposal.factors = factors;
        proposal.statedRecipe = recipe;
        return proposal;
    };
}

bool read(const ScaleFile& file, ScaleRules& rules)
{
    if (!file.json || !(*file.json)["format"].isText())
        return false;
    file.json->requireFormat(formatName, newestVersion);
    rules.addMembers((*file.json)["layers"], ruleFrom);
    if (const JsonNode unlisted = (*file.json)["unlisted"]) {
        unlisted.require(unlisted.text() == nameOf(keptFloat), "float");
        rules.markComplete();
    }
    return true;
}

} // namespace

ScaleFormat jsonFormat()
{
    return {.id = "json",
            .title = "calibscope scales",
            .extension = "json",
            .write = write,
            .read = read,
            .holdsSmoothing = true,
            .holdsDynamic = true};
}

} // namespace calibscope
