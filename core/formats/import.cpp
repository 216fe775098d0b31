#include "core/formats/import.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/system/text_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cfloat>

namespace calibscope {
namespace {

Proposal lookUp(const ScaleRules& rules, const MethodInput& input)
{
    const auto found = rules.find(input.layer.name);
    if (found == rules.end())
        refuse("The file does not list this layer");
    Proposal proposal = found->second(input.scheme);
    if (proposal.range.peak() > 2.0 * FLT_MAX)
        refuse("The file's scale reaches beyond float32's range");
    if (!proposal.quantizer.grid.type.isInteger() && proposal.quantizer.zeroPoint != 0)
        refuse("The file gives a float8 type a zero point");
    if (proposal.groups) {
        const size_t needed = ScaleGroups(proposal.groups->granularity, input.layer.shape).count();
        if (needed != proposal.groups->quantizers.size())
            refuse(fmt::format("The file has {} scales here, and the layer's shape needs {}",
                               proposal.groups->quantizers.size(), needed));
    }
    return proposal;
}

/// HDF5 drops the slash that ONNX names start with, and people put their datasets in groups. So a layer's path may
/// end in a listed name. Returns the longest such, or nothing.
std::string listedEnding(const ScaleRules& listed, const std::string& path)
{
    for (size_t start = 0; start < path.size(); start = std::min(path.find('/', start), path.size()) + 1) {
        for (const std::string& name : {path.substr(start), '/' + path.substr(start)}) {
            if (listed.contains(name))
                return name;
        }
    }
    return "";
}

/// Each layer's name in the file, where it has one. A loose match counts only if no other layer has a claim.
std::map<std::string, std::string> matchNames(const ScaleRules& listed, const Dump& dump, const NameMap& names,
                                              Warning& loose)
{
    std::map<std::string, std::string> matches;
    std::map<std::string, int> claims;
    for (const Layer& layer : dump.layers) {
        const std::optional<std::string> deployed = names.deployed(layer.info.name);
        if (const std::string name = deployed ? listedEnding(listed, *deployed) : ""; !name.empty())
            ++claims[matches[layer.info.name] = name];
    }
    std::erase_if(matches, [&](const auto& match) {
        const bool exact = names.deployed(match.first) == match.second;
        if (!exact && claims[match.second] == 1)
            loose.layers.push_back(match.first);
        return !exact && claims[match.second] > 1;
    });
    return matches;
}

} // namespace

std::pair<const ScaleFormat&, ScaleRules> parseScales(std::string_view text)
{
    ScaleFile file{text};
    if (trimmed(text).starts_with('{') || trimmed(text).starts_with('/'))
        file.json = JsonNode::parse(text);
    for (const ScaleFormat& format : scaleFormats()) {
        if (std::optional<ScaleRules> rules = format.read ? format.read(file) : std::nullopt) {
            if (rules->empty())
                throw Malformed("it lists no tensor");
            return {format, std::move(*rules)};
        }
    }
    throw Malformed(file.json
                        ? "this JSON is not laid out as any of the formats that calibscope exports"
                        : "it is neither a JSON object nor a TensorRT cache, whose first line starts with TRT-");
}

std::vector<std::string> importIds(std::span<const Path> files)
{
    std::vector<std::string> ids;
    for (const Path& file : files) {
        std::string name = validUtf8(file.filename().string());
        // A colon would start options. No other method has a dot in its id.
        std::ranges::replace(name, ':', '-');
        if (!file.has_extension())
            name += ".table";
        std::string id = name;
        for (int copy = 2; std::ranges::count(ids, id) > 0; ++copy)
            id = fmt::format("{}#{}", name, copy);
        ids.push_back(id);
    }
    return ids;
}

Warning unmatchedNames(const char* code, const Path& file, std::vector<std::string> names, const Dump& dump)
{
    const std::string message = fmt::format("{} has {} that {} lacks: {}.", validUtf8(file.filename().string()),
                                            counted(names.size(), "name"), dump.title(), listOfNames(names, 8));
    return {code, std::move(names), message};
}

Method importScales(const Path& file, const std::string& id, const Dump& dump, const NameMap& names,
                    std::vector<Warning>& warnings)
{
    ScaleRules listed;
    std::string_view title;
    parseTextFile(file, "scales", [&](const std::string& text) {
        auto [format, rules] = parseScales(text);
        title = format.title;
        listed = std::move(rules);
    });

    const auto rules = std::make_shared<ScaleRules>();
    std::set<std::string> used;
    Warning loose{"import_matched_loosely"};
    Warning missing{"import_missing"};
    const std::map<std::string, std::string> matches = matchNames(listed, dump, names, loose);
    for (const Layer& layer : dump.layers) {
        if (const auto match = matches.find(layer.info.name); match != matches.end()) {
            rules->emplace(layer.info.name, listed.at(match->second));
            used.insert(match->second);
        } else if (names.deployed(layer.info.name) && layer.info.scaleFrom.empty()) {
            missing.layers.push_back(layer.info.name);
        }
    }
    if (!loose.layers.empty()) {
        loose.message =
            fmt::format("The names of {} are matched to those in {} by their endings, such as {} to {}. An export "
                        "has the dump's names.",
                        counted(loose.layers.size(), "layer"), id, loose.layers[0], matches.at(loose.layers[0]));
        warnings.push_back(std::move(loose));
    }
    std::vector<std::string> unused;
    for (const auto& [name, rule] : listed) {
        if (!used.contains(name))
            unused.push_back(name);
    }
    if (!unused.empty())
        warnings.push_back(unmatchedNames("import_unmatched", file, unused, dump));

    missing.message =
        fmt::format("{} has no scale for {} of {}: {}.{}", id, counted(missing.layers.size(), "layer"),
                    dump.title(), listOfNames(missing.layers, 8),
                    unused.empty() ? "" : " If it has them under other names, give a name map.");
    if (!missing.layers.empty())
        warnings.push_back(std::move(missing));
    return {.id = id,
            .source = "Imported",
            .description = fmt::format("{}, from {}.", title, validUtf8(file.string())),
            .choose = [rules](const MethodInput& input) { return lookUp(*rules, input); },
            .isCustom = true,
            .isTable = true};
}

} // namespace calibscope
