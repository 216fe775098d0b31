// The project file. Users edit it by hand and merge it in git, so reading is strict and says where it stopped.
#include "core/base/json.h"
#include "core/base/text.h"
#include "core/project/project.h"

#include <fmt/core.h>

#include <cfloat>

namespace calibscope {
namespace {

constexpr std::string_view formatName = "calibscope-project";
constexpr int formatVersion = 1;
constexpr int deepest = 16;

Json pathsToJson(std::span<const Path> paths, const Path& folder)
{
    Json list = Json::array();
    for (const Path& path : paths) {
        // The folders are resolved, since ".." is; the file's own name stays, as it may be a link such as
        // "latest".
        std::error_code ignored;
        const Path whole = std::filesystem::absolute(path, ignored);
        const Path parent = std::filesystem::proximate(whole.parent_path(), folder, ignored);
        list.push_back((parent / whole.filename()).lexically_normal().generic_string());
    }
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
    if (layer.channelAxis)
        json["channel_axis"] = *layer.channelAxis;
    return json;
}

/// A place in the file. Keys that are absent or null take their defaults.
class Node {
public:
    Node(const Json& json, std::string where) : m_json(&json), m_where(std::move(where)) {}

    [[noreturn]] void reject(std::string_view problem) const
    {
        throw Error(Cause::BadProject, fmt::format("is not a valid project: {} {}.",
                                                   m_where.empty() ? "its top level" : m_where, problem));
    }

    explicit operator bool() const { return !m_json->is_null(); }

    Node operator[](const std::string& key) const
    {
        static const Json absent;
        const auto found = m_json->find(key);
        return {found != m_json->end() ? *found : absent, m_where.empty() ? key : m_where + "." + key};
    }

    std::vector<std::pair<std::string, Node>> members() const
    {
        require(m_json->is_object() || !*this, "an object");
        std::vector<std::pair<std::string, Node>> all;
        for (const auto& item : m_json->items())
            all.emplace_back(item.key(), Node(item.value(), m_where + "." + item.key()));
        return all;
    }

    /// A misspelt key must not pass for a default.
    void allowKeys(std::initializer_list<std::string_view> known) const
    {
        for (const auto& [key, value] : members()) {
            if (std::ranges::count(known, key) == 0)
                reject(fmt::format("has the unknown key \"{}\"", key));
        }
    }

    std::vector<Node> items() const
    {
        require(m_json->is_array() || !*this, "a list");
        std::vector<Node> all;
        for (const Json& item : *m_json)
            all.emplace_back(item, fmt::format("{}[{}]", m_where, all.size()));
        return all;
    }

    std::string text() const
    {
        require(m_json->is_string() || !*this, "text");
        return *this ? m_json->get<std::string>() : "";
    }

    std::vector<std::string> texts() const
    {
        std::vector<std::string> all;
        for (const Node& item : items()) {
            all.push_back(item.text());
            item.require(!all.back().empty(), "a name");
        }
        return all;
    }

    bool flag(bool byDefault = false) const
    {
        require(m_json->is_boolean() || !*this, "true or false");
        return *this ? m_json->get<bool>() : byDefault;
    }

    double number(double least, double most) const
    {
        require(m_json->is_number() && *m_json >= least && *m_json <= most,
                fmt::format("a number from {:g} to {:g}", least, most));
        return m_json->get<double>();
    }

    template <typename Integer>
    std::optional<Integer> integer(double least, double most) const
    {
        if (!*this)
            return std::nullopt;
        const double value = number(least, most);
        require(value == std::floor(value), "a whole number");
        return static_cast<Integer>(value);
    }

    void require(bool holds, std::string_view wanted) const
    {
        if (!holds)
            reject(fmt::format("must be {}", wanted));
    }

private:
    const Json* m_json;
    std::string m_where;
};

Scheme schemeFrom(const Node& node)
{
    node.allowKeys({"type", "symmetric", "full_range", "power_of_two", "axis", "block"});
    try {
        Scheme scheme = node["type"] ? withType({}, parseNumberType(node["type"].text())) : Scheme{};
        scheme.symmetric = node["symmetric"].flag(scheme.symmetric);
        scheme.fullRange = node["full_range"].flag();
        scheme.powerOfTwo = node["power_of_two"].flag();
        scheme.granularity.axis = node["axis"].integer<int>(-64, 63);
        if (node["block"])
            scheme.granularity.block = parseBlock(node["block"].text());
        validate(scheme);
        return scheme;
    } catch (const UsageError& error) {
        const std::string_view sentence = error.what();
        node.reject(fmt::format("is wrong. {}", sentence.substr(0, sentence.size() - 1)));
    }
}

LayerPlan layerFrom(const Node& node)
{
    node.allowKeys({"scheme", "method", "manual", "channel_axis"});
    LayerPlan layer{.method = node["method"].text(), .channelAxis = node["channel_axis"].integer<size_t>(0, 63)};
    if (node["scheme"])
        layer.scheme = schemeFrom(node["scheme"]);
    if (const Node range = node["manual"]; range || layer.method == manualLabel) {
        range.allowKeys({"min", "max"});
        layer.manual = {range["min"].number(-FLT_MAX, 0), range["max"].number(0, FLT_MAX)};
        range.require(layer.manual->width() > 0, "a range that is not empty");
    }
    return layer;
}

ReadOptions readingFrom(const Node& node)
{
    node.allowKeys({"batch_level", "layer_axis", "channel_axis", "read_as", "drop_trailing_fill"});
    const ReadOptions options{node["batch_level"].integer<size_t>(0, 255),
                              node["layer_axis"].integer<int>(-64, 63), node["channel_axis"].integer<int>(-64, 63),
                              valueTypeNamed(node["read_as"].text()), node["drop_trailing_fill"].flag()};
    node["read_as"].require(options.readAs || !node["read_as"], "a type such as bfloat16");
    return options;
}

Plan planFrom(const Node& root)
{
    Plan plan{schemeFrom(root["scheme"]), root["method"].text()};
    root["method"].require(plan.method != manualLabel, "a method; ranges are set layer by layer");
    if (root["compared"])
        plan.compared = root["compared"].texts();
    root["compared"].require(std::ranges::count(plan.compared, manualLabel) == 0, "a list of methods");
    for (const Node& sample : root["excluded_samples"].items()) {
        sample.require(bool(sample), "a number");
        plan.selection.excludedSamples.insert(*sample.integer<uint64_t>(0, 0x1p53));
    }
    plan.selection.ignoreMasks = root["ignore_masks"].flag();
    for (const auto& [name, layer] : root["layers"].members())
        plan.layers[name] = layerFrom(layer);
    std::set<std::string> grouped;
    for (const Node& group : root["groups"].items()) {
        const LayerNames members = group.texts();
        const auto isNew = [&](const std::string& name) { return grouped.insert(name).second; };
        group.require(members.size() >= 2 && std::ranges::all_of(members, isNew),
                      "two or more layers that are in no other group");
        plan.regroup(members);
    }
    return plan;
}

std::vector<Path> pathsFrom(const Node& node, const Path& folder)
{
    std::vector<Path> paths;
    for (std::string& text : node.texts()) {
        std::ranges::replace(text, '\\', '/');
        std::error_code ignored;
        paths.push_back((std::filesystem::weakly_canonical(folder, ignored) / text).lexically_normal());
    }
    return paths;
}

Json parseJson(const std::string& text)
{
    std::vector<std::set<std::string>> keys;
    const auto check = [&](int depth, Json::parse_event_t event, const Json& parsed) {
        if (depth > deepest)
            throw Error(Cause::BadProject, "is not a valid project: it is nested too deeply.");
        if (event == Json::parse_event_t::object_start)
            keys.emplace_back();
        else if (event == Json::parse_event_t::object_end)
            keys.pop_back();
        else if (event == Json::parse_event_t::key && !keys.back().insert(parsed.get<std::string>()).second)
            throw Error(Cause::BadProject,
                        fmt::format("is not a valid project: the key {} stands twice.", parsed.dump()));
        return true;
    };
    try {
        return Json::parse(text, check, true, true);
    } catch (const Json::exception& error) {
        const std::string_view message = error.what();
        throw Error(Cause::BadProject,
                    validUtf8(fmt::format("is not valid JSON: {}.", message.substr(message.find("] ") + 2))));
    }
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
    return jsonText({
        {"format", formatName},
        {"version", formatVersion},
        {"inputs", pathsToJson(project.inputs, folder)},
        {"held_out", pathsToJson(project.heldOut, folder)},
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
        {"groups", groups},
        {"layers", layers},
    });
}

Project parseProject(std::string_view bytes, const Path& folder)
{
    const Json json = parseJson(decodeText(bytes));
    const Node root(json, "");
    root.require(json.is_object(), "an object");
    if (root["format"].text() == "calibscope-scales")
        throw Error(Cause::BadProject, "holds exported scales. Open the dump or the project that they came from.");
    root["format"].require(root["format"].text() == formatName, fmt::format("\"{}\"", formatName));
    root["version"].require(bool(root["version"]), "given");
    if (const int version = *root["version"].integer<int>(1, 1e9); version > formatVersion) {
        throw Error(Cause::BadProject,
                    fmt::format("has project format version {}, but this calibscope reads up to "
                                "version {}. Upgrade calibscope to open it.",
                                version, formatVersion));
    }
    root.allowKeys({"format", "version", "inputs", "held_out", "reading", "scheme", "method", "compared",
                    "samples", "excluded_samples", "ignore_masks", "groups", "layers"});
    Project project{pathsFrom(root["inputs"], folder), pathsFrom(root["held_out"], folder),
                    readingFrom(root["reading"]), planFrom(root),
                    root["samples"].integer<uint64_t>(0, 0x1p53).value_or(0)};
    root["inputs"].require(!project.inputs.empty(), "a list of at least one file");
    return project;
}

} // namespace calibscope
