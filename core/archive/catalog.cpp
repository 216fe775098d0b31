#include "core/archive/catalog.h"

#include "core/base/json.h"
#include "core/base/json_reader.h"

#include <algorithm>
#include <set>

namespace calibscope::archive {
namespace {

Json layerToJson(const StoredLayer& layer)
{
    const LayerInfo& info = layer.info;
    return {{"name", info.name},
            {"order", layer.order},
            {"op_type", info.opType},
            {"dtype", info.storedType},
            {"shape", info.shape},
            {"sample_axis", orNull(info.sampleAxis)},
            {"channel_axis", orNull(info.channelAxis)},
            {"values", info.storedValues},
            {"gaps", info.hasGaps},
            {"scale_from", info.scaleFrom},
            {"fused", info.fused},
            {"trailing_fill", layer.trailingFill},
            {"failure", layer.failure},
            {"offset", layer.offset},
            {"size", layer.size},
            {"origins", layer.originCount}};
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
    info.sampleAxis = node["sample_axis"].integer<size_t>(0, lastAxis);
    info.channelAxis = node["channel_axis"].integer<size_t>(0, lastAxis);
    info.storedValues = countFrom(node["values"]);
    info.hasGaps = node["gaps"].flag();
    info.scaleFrom = node["scale_from"].text();
    info.fused = node["fused"].flag();
    node.require(!info.shape.empty() || !node["failure"].text().empty(), "a layer with a shape");
    return {std::move(info),           countFrom(node["order"]),  node["trailing_fill"].flag(),
            node["failure"].text(),    countFrom(node["offset"]), countFrom(node["size"]),
            countFrom(node["origins"])};
}

} // namespace

std::string catalogText(const Catalog& catalog)
{
    Json json{{"origins", Json::array()}, {"layers", Json::array()}, {"warnings", Json::array()}};
    for (const Origin& origin : catalog.origins)
        json["origins"].push_back({{"name", origin.name}, {"stamp", origin.stamp}});
    std::ranges::transform(catalog.layers, std::back_inserter(json["layers"]), layerToJson);
    for (const Warning& warning : catalog.warnings)
        json["warnings"].push_back(
            {{"code", warning.code}, {"layers", warning.layers}, {"message", warning.message}});
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Catalog parseCatalog(std::string_view text)
{
    const JsonNode root = JsonNode::parse(text);
    Catalog catalog;
    for (const JsonNode& origin : root["origins"].items())
        catalog.origins.push_back({origin["name"].text(), origin["stamp"].text()});
    std::set<std::string> names;
    for (const JsonNode& layer : root["layers"].items()) {
        catalog.layers.push_back(layerFrom(layer));
        layer["name"].require(names.insert(catalog.layers.back().info.name).second, "unique");
    }
    root["layers"].require(!names.empty(), "a list of at least one layer");
    for (const JsonNode& warning : root["warnings"].items())
        catalog.warnings.push_back({warning["code"].text(), warning["layers"].names(), warning["message"].text()});
    return catalog;
}

} // namespace calibscope::archive
