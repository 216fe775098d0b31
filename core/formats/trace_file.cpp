#include "core/formats/trace_file.h"

#include "core/base/json_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <unordered_map>

namespace calibscope {
namespace {

std::optional<double> decibelsFrom(const JsonNode& node)
{
    return node ? std::optional(node.number(-1e4, 1e4)) : std::nullopt;
}

uint64_t countFrom(const JsonNode& node)
{
    return node.integer<uint64_t>(0, 0x1p53).value_or(0);
}

TracedTensor tensorFrom(const std::string& name, const JsonNode& node)
{
    return {name,
            decibelsFrom(node["accumulated_sqnr_db"]),
            decibelsFrom(node["local_sqnr_db"]),
            decibelsFrom(node["input_sqnr_db"]),
            node["type"].text(),
            node["fault"].text(),
            node["masked"].flag()};
}

TracedWeight weightFrom(const std::string& name, const JsonNode& node)
{
    return {name,
            decibelsFrom(node["sqnr_db"]),
            decibelsFrom(node["worst_channel_sqnr_db"]),
            decibelsFrom(node["layer_sqnr_db"]),
            decibelsFrom(node["per_channel_sqnr_db"]),
            countFrom(node["channels"]),
            countFrom(node["scales"])};
}

} // namespace

Trace parseTrace(std::string_view text)
{
    const JsonNode root = JsonNode::parse(text);
    root.requireFormat("calibscope-trace", 1);
    std::multimap<uint64_t, TracedTensor> byOrder;
    root["layers"].forEachMember([&](const std::string& name, const JsonNode& layer) {
        layer["order"].require(bool(layer["order"]), "the tensor's place in the execution order");
        byOrder.emplace(countFrom(layer["order"]), tensorFrom(name, layer));
    });
    root["layers"].require(!byOrder.empty(), "an object with at least one tensor");

    Trace trace{root["model"] ? root["model"].text() : "The quantized model"};
    std::ranges::move(byOrder | std::views::values, std::back_inserter(trace.tensors));
    std::unordered_map<std::string, TracedTensor*> byName;
    for (TracedTensor& tensor : trace.tensors)
        byName[tensor.name] = &tensor;
    for (const std::string& name : root["outputs"].names()) {
        if (byName.contains(name))
            byName[name]->isOutput = true;
    }
    root["weights"].forEachMember([&](const std::string& name, const JsonNode& node) {
        const TracedWeight weight = weightFrom(name, node);
        const auto made = byName.find(node["layer"].text());
        if (made == byName.end())
            return;
        if (auto& kept = made->second->weight;
            !kept || weight.sqnr.value_or(HUGE_VAL) < kept->sqnr.value_or(HUGE_VAL))
            kept = weight;
    });
    return trace;
}

void matchTrace(Trace& trace, const Dump& dump)
{
    std::unordered_map<std::string_view, LayerId> layers;
    for (const LayerId layer : dump.layers.ids())
        layers.emplace(dump.infoOf(layer).name, layer);
    auto backwards = trace.tensors | std::views::reverse;
    const auto last =
        std::ranges::find_if(backwards, [&](const TracedTensor& tensor) { return layers.contains(tensor.name); });
    if (last == backwards.end())
        throw Malformed(fmt::format("it has no tensor of {}, so it is from another model", dump.title()));
    LayerId next = layers.at(last->name);
    for (TracedTensor& tensor : backwards)
        next = tensor.layer = layers.contains(tensor.name) ? layers.at(tensor.name) : next;
}

} // namespace calibscope
