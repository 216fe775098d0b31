// The project file.
#include "core/base/json.h"
#include "core/base/json_reader.h"
#include "core/session/project.h"

#include <fmt/core.h>

#include <cfloat>

namespace calibscope {
namespace {

constexpr int newestVersion = 2;

Json pathToJson(const Path& path, const Path& folder)
{
    if (path.empty())
        return {};
    // The folders are resolved, since ".." is; the file's own name stays, as it may be a link such as "latest".
    std::error_code ignored;
    const Path whole = std::filesystem::absolute(path, ignored);
    const Path parent = std::filesystem::proximate(whole.parent_path(), folder, ignored);
    return (parent / whole.filename()).lexically_normal().generic_string();
}

Json pathsToJson(std::span<const Path> paths, const Path& folder)
{
    Json list = Json::array();
    for (const Path& path : paths)
        list.push_back(pathToJson(path, folder));
    return list;
}

Json schemeToJson(const Scheme& scheme)
{
    Json json{{"type", nameOf(scheme.type)}, {"symmetric", scheme.symmetric}};
    if (scheme.fullRange)
        json["full_range"] = true;
    if (scheme.powerOfTwo)
        json["power_of_two"] = true;
    if (scheme.granularity.axis)
        json["axis"] = *scheme.granularity.axis;
    if (!scheme.granularity.block.empty())
        json["block"] = blockText(scheme.granularity.block);
    if (scheme.granularity.perToken)
        json["dynamic"] = true;
    if (scheme.mxCeil)
        json["mx_scale"] = mxScaleName(true);
    return json;
}

void addRecipe(Json& json, const RecipeChange& recipe)
{
    if (const auto smoothing = recipe.smoothing)
        json["smoothing"] =
            smoothing->mode == Smoothing::Fixed ? Json(smoothing->alpha) : Json(nameOf(*smoothing));
    if (recipe.weights)
        json["weights"] = nameOf(*recipe.weights);
    if (recipe.biasCorrection)
        json["bias_correction"] = *recipe.biasCorrection;
}

/// The document's keys of version 2. Each is left out while it has its default.
Json deploymentToJson(const Plan& plan)
{
    Json json = Json::object();
    if (plan.target)
        json["target"] = plan.target->id;
    if (plan.placement != Placement::All)
        json["placement"] = nameOf(plan.placement);
    const auto unlessDefault = [&](auto part) {
        return plan.recipe.*part != Recipe{}.*part ? std::optional(plan.recipe.*part) : std::nullopt;
    };
    addRecipe(json, {unlessDefault(&Recipe::smoothing), unlessDefault(&Recipe::weights),
                     unlessDefault(&Recipe::biasCorrection)});
    return json;
}

Json modelToJson(const ModelSource& model, const Path& folder)
{
    Json json{{"file", pathToJson(model.file, folder)},
              {"inputs", pathsToJson(model.inputs, folder)},
              {"held_out", pathsToJson(model.heldOut, folder)},
              {"batch_size", orNull(model.batchSize)}};
    if (!model.imageSize.empty())
        json["size"] = model.imageSize;
    if (!model.imageMean.empty())
        json["mean"] = model.imageMean;
    if (!model.imageDeviation.empty())
        json["std"] = model.imageDeviation;
    return json;
}

Json layerToJson(const LayerPlan& layer)
{
    Json json = Json::object();
    if (layer.scheme)
        json["scheme"] = schemeToJson(*layer.scheme);
    if (!layer.method.empty())
        json["method"] = layer.method;
    if (layer.manual)
        json["manual"] = {{"min", layer.manual->min}, {"max", layer.manual->max}};
    if (const auto axis = layer.axes[AxisRole::Channel])
        json["channel_axis"] = *axis;
    addRecipe(json, layer.recipe);
    if (layer.planned)
        json["planned"] = true;
    return json;
}

/// Turns the UsageError of `parse` into a complaint about that place.
template <typename Parse>
auto parsedAt(const JsonNode& node, Parse parse)
{
    try {
        return parse();
    } catch (const UsageError& error) {
        const std::string_view sentence = error.what();
        node.reject(fmt::format("is wrong. {}", sentence.substr(0, sentence.size() - 1)));
    }
}

RecipeChange recipeFrom(const JsonNode& node)
{
    RecipeChange recipe;
    if (const JsonNode smoothing = node["smoothing"]; smoothing.isNumber())
        recipe.smoothing = {Smoothing::Fixed, smoothing.number(0, 1)};
    else if (smoothing)
        recipe.smoothing = parsedAt(smoothing, [&] { return parseSmoothing(smoothing.text()); });
    if (const JsonNode weights = node["weights"])
        recipe.weights = parsedAt(weights, [&] { return parseWeightType(weights.text()); });
    if (node["bias_correction"])
        recipe.biasCorrection = node["bias_correction"].flag();
    return recipe;
}

Scheme schemeFrom(const JsonNode& node)
{
    node.allowKeys({"type", "symmetric", "full_range", "power_of_two", "axis", "block", "dynamic", "mx_scale"});
    return parsedAt(node, [&] {
        Scheme scheme = node["type"] ? withType({}, parseNumberType(node["type"].text())) : Scheme{};
        scheme.symmetric = node["symmetric"].flag(scheme.symmetric);
        scheme.fullRange = node["full_range"].flag();
        scheme.powerOfTwo = node["power_of_two"].flag();
        scheme.granularity.axis = node["axis"].integer<int>(-64, 63);
        if (node["block"])
            scheme.granularity.block = parseBlock(node["block"].text());
        scheme.granularity.perToken = node["dynamic"].flag() && !scheme.type.hasBlocks();
        scheme.mxCeil = node["mx_scale"] && isMxCeil(node["mx_scale"].text());
        validate(scheme);
        return scheme;
    });
}

LayerPlan layerFrom(const JsonNode& node)
{
    node.allowKeys(
        {"scheme", "method", "manual", "channel_axis", "smoothing", "weights", "bias_correction", "planned"});
    LayerPlan layer{.method = node["method"].text(), .recipe = recipeFrom(node)};
    layer.axes[AxisRole::Channel] = node["channel_axis"].integer<size_t>(0, 63);
    if (node["scheme"])
        layer.scheme = schemeFrom(node["scheme"]);
    layer.planned = node["planned"].flag() && layer.scheme;
    if (const JsonNode range = node["manual"]; range || layer.method == manualLabel) {
        range.allowKeys({"min", "max"});
        layer.manual = {range["min"].number(-FLT_MAX, 0), range["max"].number(0, FLT_MAX)};
        range.require(layer.manual->width() > 0, "a range that is not empty");
    }
    return layer;
}

ReadOptions readingFrom(const JsonNode& node)
{
    node.allowKeys({"batch_level", "layer_axis", "channel_axis", "read_as", "drop_trailing_fill", "token_axis"});
    const ReadOptions options{
        node["batch_level"].integer<size_t>(0, 255), node["layer_axis"].integer<int>(-64, 63),
        node["channel_axis"].integer<int>(-64, 63),  valueTypeNamed(node["read_as"].text()),
        node["drop_trailing_fill"].flag(),           node["token_axis"].integer<int>(-64, 63)};
    node["read_as"].require(options.readAs || !node["read_as"], "a type such as bfloat16");
    return options;
}

Plan planFrom(const JsonNode& root)
{
    Plan plan{schemeFrom(root["scheme"]), root["method"].text()};
    root["method"].require(plan.method != manualLabel, "a method; ranges are set layer by layer");
    if (const JsonNode target = root["target"])
        plan.target = parsedAt(target, [&] { return &findTarget(target.text()); });
    if (const JsonNode placement = root["placement"])
        plan.placement = parsedAt(placement, [&] { return parsePlacement(placement.text()); });
    plan.recipe = recipeFrom(root).appliedTo({});
    if (root["compared"])
        plan.compared = root["compared"].names();
    root["compared"].require(std::ranges::count(plan.compared, manualLabel) == 0, "a list of methods");
    for (const JsonNode& sample : root["excluded_samples"].items()) {
        sample.require(bool(sample), "a number");
        plan.selection.excludedSamples.insert(*sample.integer<uint64_t>(0, 0x1p53));
    }
    plan.selection.ignoreMasks = root["ignore_masks"].flag();
    root["layers"].forEachMember(
        [&](const std::string& name, const JsonNode& layer) { plan.layers[name] = layerFrom(layer); });
    std::set<std::string> grouped;
    for (const JsonNode& group : root["groups"].items()) {
        const LayerNames members = group.names();
        const auto isNew = [&](const std::string& name) { return grouped.insert(name).second; };
        group.require(members.size() >= 2 && std::ranges::all_of(members, isNew),
                      "two or more layers that are in no other group");
        plan.addGroup(members);
    }
    return plan;
}

Path pathFrom(std::string text, const Path& folder)
{
    std::ranges::replace(text, '\\', '/');
    std::error_code ignored;
    return text.empty() ? Path() : (std::filesystem::weakly_canonical(folder, ignored) / text).lexically_normal();
}

std::vector<Path> pathsFrom(const JsonNode& node, const Path& folder)
{
    std::vector<Path> paths;
    for (const std::string& text : node.names())
        paths.push_back(pathFrom(text, folder));
    return paths;
}

ModelSource modelFrom(const JsonNode& node, const Path& folder)
{
    node.allowKeys({"file", "inputs", "held_out", "batch_size", "size", "mean", "std"});
    ModelSource model{pathFrom(node["file"].text(), folder), pathsFrom(node["inputs"], folder),
                      pathsFrom(node["held_out"], folder), node["batch_size"].integer<uint64_t>(1, 0x1p31)};
    for (const JsonNode& extent : node["size"].items())
        model.imageSize.push_back(extent.integer<uint64_t>(1, 0x1p31).value_or(1));
    for (const auto& [key, list] : {std::pair("mean", &model.imageMean), std::pair("std", &model.imageDeviation)})
        std::ranges::transform(node[key].items(), std::back_inserter(*list),
                               [](const JsonNode& item) { return item.number(); });
    node["size"].require(model.imageSize.empty() || model.imageSize.size() == 2, "a height and a width");
    node.require(!node || (model && !model.inputs.empty()), "an object with a file and its inputs");
    return model;
}

} // namespace

std::string projectText(const Project& project, const Path& folder)
{
    const Plan& plan = project.plan;
    const ReadOptions& reading = project.reading;
    Json layers = Json::object();
    for (const auto& [name, layer] : plan.layers)
        appendMember(layers, name, layerToJson(layer));
    Json groups = Json::array();
    for (const LayerNames& group : plan.groups)
        groups.push_back(group);
    Json newKeys = deploymentToJson(plan);
    if (project.model)
        newKeys["model"] = modelToJson(project.model, folder);
    if (!project.attached.trace.empty())
        newKeys["trace"] = pathToJson(project.attached.trace, folder);
    const auto isNew = [](const Scheme& scheme) {
        return scheme.type.hasBlocks() || scheme.granularity.perToken || scheme.mxCeil;
    };
    const bool hasNewLayerKeys = std::ranges::any_of(plan.layers, [&](const auto& entry) {
        return entry.second.recipe != RecipeChange{} || entry.second.planned ||
               isNew(entry.second.scheme.value_or(Scheme{}));
    });
    Json json{
        {"format", projectFormat},
        {"version", hasNewLayerKeys || !newKeys.empty() || isNew(plan.scheme) || reading.tokenAxis ? 2 : 1},
        {"inputs", pathsToJson(project.inputs, folder)},
        {"held_out", pathsToJson(project.heldOut, folder)},
        {"imports", pathsToJson(project.attached.imports, folder)},
        {"sensitivity", pathToJson(project.attached.sensitivity, folder)},
        {"name_map", pathToJson(project.attached.nameMap, folder)},
        {"reading",
         {{"batch_level", orNull(reading.batchLevel)},
          {"layer_axis", orNull(reading.layerAxis)},
          {"channel_axis", orNull(reading.channelAxis)},
          {"read_as", reading.readAs ? Json(nameOf(*reading.readAs)) : Json()},
          {"drop_trailing_fill", reading.dropTrailingFill}}},
        {"scheme", schemeToJson(plan.scheme)},
        {"method", plan.method.empty() ? Json() : Json(plan.method)},
        {"compared", plan.compared},
        {"samples", project.sampleCount},
        {"excluded_samples", plan.selection.excludedSamples},
        {"ignore_masks", plan.selection.ignoreMasks},
    };
    if (reading.tokenAxis)
        json["reading"]["token_axis"] = *reading.tokenAxis;
    json.update(newKeys);
    json["groups"] = std::move(groups);
    json["layers"] = std::move(layers);
    return jsonText(json);
}

Project parseProject(std::string_view text, const Path& folder)
{
    const JsonNode root = JsonNode::parse(text);
    if (root["format"].text() == "calibscope-scales")
        throw Malformed("it holds exported scales. Open the dump that they came from, and import them");
    if (root["format"].text() == "calibscope-sensitivity")
        throw Malformed("it holds sensitivities. Open the dump that they belong to, and load them");
    if (root["format"].text() == "calibscope-trace")
        throw Malformed("it holds a trace. Open the float model's dump, and load it");
    root.requireFormat(projectFormat, newestVersion);
    root.allowKeys({"format",           "version",      "inputs",          "held_out", "imports",  "sensitivity",
                    "name_map",         "reading",      "scheme",          "method",   "compared", "samples",
                    "excluded_samples", "ignore_masks", "groups",          "layers",   "target",   "placement",
                    "smoothing",        "weights",      "bias_correction", "model",    "trace"});
    Project project{{pathsFrom(root["inputs"], folder),
                     pathsFrom(root["held_out"], folder),
                     readingFrom(root["reading"]),
                     {pathsFrom(root["imports"], folder), pathFrom(root["sensitivity"].text(), folder),
                      pathFrom(root["name_map"].text(), folder), pathFrom(root["trace"].text(), folder)},
                     modelFrom(root["model"], folder)},
                    planFrom(root),
                    root["samples"].integer<uint64_t>(0, 0x1p53).value_or(0)};
    root["inputs"].require(!project.inputs.empty(), "a list of at least one file");
    return project;
}

} // namespace calibscope
