#include "core/archive/catalog.h"

#include "core/base/json.h"
#include "core/base/json_reader.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cfloat>
#include <set>

namespace calibscope::archive {
namespace {

Json layerToJson(const StoredLayer& layer)
{
    const LayerInfo& info = layer.info;
    Json json{{"name", info.name},
              {"order", layer.order},
              {"op_type", info.opType},
              {"dtype", info.storedType},
              {"shape", info.shape},
              {"sample_axis", orNull(info.axes[AxisRole::Sample])},
              {"channel_axis", orNull(info.axes[AxisRole::Channel])},
              {"values", info.storedValues},
              {"gaps", info.hasGaps},
              {"scale_from", info.scaleFrom},
              {"fused", info.fused},
              {"trailing_fill", layer.trailingFill},
              {"failure", layer.failure},
              {"offset", layer.offset},
              {"size", layer.size},
              {"origins", layer.originCount},
              {"lacking", layer.lacking}};
    if (const auto axis = info.axes[AxisRole::Token])
        json.update({{"token_axis", *axis}, {"tokens", info.longestSequence}});
    if (info.sameTensor)
        json["same_tensor"] = true;
    if (!info.cachedBy.empty())
        json["cached_by"] = info.cachedBy;
    if (info.kernel.role)
        json["kernel_role"] = nameOf(*info.kernel.role);
    if (info.kernel.macs > 0)
        json["macs"] = info.kernel.macs;
    if (info.kernel.producerMacs > 0)
        json.update({{"producer_input", info.kernel.producerInput}, {"producer_macs", info.kernel.producerMacs}});
    if (info.hasImportance)
        json["importance"] = true;
    if (info.meanImportance)
        json["mean_importance"] = *info.meanImportance;
    return json;
}

Json originToJson(const Origin& origin)
{
    Json json{{"name", origin.name}, {"stamp", origin.stamp}, {"path", origin.path}};
    if (origin.samples)
        json["samples"] = {{"first", origin.samples->first}, {"count", origin.samples->count}};
    return json;
}

Json markToJson(const CaptureMark& mark)
{
    return {{"file", mark.file},
            {"run", mark.run},
            {"rank", mark.rank},
            {"world_size", mark.worldSize},
            {"finished", mark.finished}};
}

uint64_t countFrom(const JsonNode& node)
{
    return node.integer<uint64_t>(0, 0x1p56).value_or(0);
}

StoredLayer layerFrom(const JsonNode& node)
{
    LayerInfo info{node["name"].text(), node["op_type"].text(), node["dtype"].text()};
    std::ranges::transform(node["shape"].items(), std::back_inserter(info.shape), countFrom);
    const double lastAxis = static_cast<double>(info.shape.size()) - 1;
    for (const AxisRole role : axisRoles)
        info.axes[role] = node[axisKey(role)].integer<size_t>(0, lastAxis);
    info.storedValues = countFrom(node["values"]);
    info.hasGaps = node["gaps"].flag();
    info.scaleFrom = node["scale_from"].text();
    info.fused = node["fused"].flag();
    info.longestSequence = countFrom(node["tokens"]);
    info.sameTensor = node["same_tensor"].flag();
    info.cachedBy = node["cached_by"].text();
    info.kernel = {.role = kernelRoleNamed(node["kernel_role"].text()),
                   .macs = countFrom(node["macs"]),
                   .producerInput = node["producer_input"].text(),
                   .producerMacs = countFrom(node["producer_macs"])};
    info.hasImportance = node["importance"].flag();
    if (const JsonNode mean = node["mean_importance"])
        info.meanImportance = mean.number(0, DBL_MAX);
    node.require(!info.shape.empty() || !node["failure"].text().empty(), "a layer with a shape");
    std::vector<size_t> lacking;
    std::ranges::transform(node["lacking"].items(), std::back_inserter(lacking), countFrom);
    node["lacking"].require(std::ranges::is_sorted(lacking), "in ascending order");
    return {
        std::move(info),           countFrom(node["order"]), node["trailing_fill"].flag(), node["failure"].text(),
        countFrom(node["offset"]), countFrom(node["size"]),  countFrom(node["origins"]),   std::move(lacking)};
}

Origin originFrom(const JsonNode& node)
{
    Origin origin{node["name"].text(), node["stamp"].text(), node["path"].text()};
    if (const JsonNode samples = node["samples"])
        origin.samples = {countFrom(samples["first"]), countFrom(samples["count"])};
    return origin;
}

CaptureMark markFrom(const JsonNode& node)
{
    const uint64_t worldSize = node["world_size"].integer<uint64_t>(1, UINT32_MAX).value_or(1);
    return {node["file"].text(), node["run"].text(),
            node["rank"].integer<uint64_t>(0, static_cast<double>(worldSize - 1)).value_or(0), worldSize,
            node["finished"].flag(true)};
}

/// Release 0.1 recorded less. This is what follows from the rest.
void completeOldCatalog(Catalog& catalog)
{
    for (const Origin& origin : catalog.origins)
        catalog.captures.push_back({origin.name});
    catalog.mergeDepth = catalog.origins.size() > 1 ? 1 : 0;
    if (catalog.origins.size() == 1) {
        const auto countOf = [](const StoredLayer& layer) { return layer.info.lengthOf(AxisRole::Sample); };
        catalog.origins[0].samples = {0, countOf(*std::ranges::max_element(catalog.layers, {}, countOf))};
    }
}

} // namespace

Origin Origin::of(const DumpFile& file)
{
    std::error_code ignored;
    return {validUtf8(file.path.filename().string()),
            fmt::format("{} {} {}", file.stamp.size, file.stamp.modifiedNs, file.stamp.inode),
            validUtf8(std::filesystem::absolute(file.path, ignored).lexically_normal().string())};
}

int64_t Origin::modifiedNs() const
{
    const std::vector<std::string> parts = split(stamp, ' ');
    return parts.size() > 1 ? parseInteger(parts[1]).value_or(0) : 0;
}

std::optional<size_t> Catalog::indexOf(const Origin& origin) const
{
    const auto found = std::ranges::lower_bound(origins, origin);
    return found != origins.end() && *found == origin ? std::optional<size_t>(found - origins.begin())
                                                      : std::nullopt;
}

std::string catalogText(const Catalog& catalog)
{
    Json json{{"origins", Json::array()},
              {"layers", Json::array()},
              {"warnings", Json::array()},
              {"captures", Json::array()},
              {"merge_depth", catalog.mergeDepth}};
    std::ranges::transform(catalog.origins, std::back_inserter(json["origins"]), originToJson);
    std::ranges::transform(catalog.captures, std::back_inserter(json["captures"]), markToJson);
    std::ranges::transform(catalog.layers, std::back_inserter(json["layers"]), layerToJson);
    for (const Warning& warning : catalog.warnings)
        json["warnings"].push_back(
            {{"code", warning.code}, {"layers", warning.layers}, {"message", warning.message}});
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Catalog parseCatalog(std::string_view text)
{
    const JsonNode root = JsonNode::parse(text);
    Catalog catalog{.mergeDepth = countFrom(root["merge_depth"])};
    std::ranges::transform(root["origins"].items(), std::back_inserter(catalog.origins), originFrom);
    std::ranges::transform(root["captures"].items(), std::back_inserter(catalog.captures), markFrom);
    std::set<std::string> names;
    for (const JsonNode& layer : root["layers"].items()) {
        catalog.layers.push_back(layerFrom(layer));
        layer["name"].require(names.insert(catalog.layers.back().info.name).second, "unique");
    }
    root["layers"].require(!names.empty(), "a list of at least one layer");
    for (const JsonNode& warning : root["warnings"].items())
        catalog.warnings.push_back({warning["code"].text(), warning["layers"].names(), warning["message"].text()});
    if (!root["captures"])
        completeOldCatalog(catalog);
    return catalog;
}

} // namespace calibscope::archive
