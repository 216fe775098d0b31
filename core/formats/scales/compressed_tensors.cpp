// The scales of Linear inputs and of the KV cache, as the parameters of a compressed-tensors checkpoint.
#include "core/archive/bytes.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "core/formats/scales/common.h"

#include <fmt/core.h>

#include <bit>

namespace calibscope {
namespace {

constexpr std::string_view inputSuffix = ":input";

/// "model.layers.0.mlp.up_proj.input" or "model.layers.0.self_attn.k". Empty for another kind of layer.
std::string stemOf(const ScaleEntry& entry)
{
    const std::string& name = entry.layer;
    if (name.ends_with(inputSuffix) && name.find('#') == std::string::npos)
        return name.substr(0, name.size() - inputSuffix.size()) + ".input";
    if (!entry.cachedBy.empty() && !name.starts_with("kv.cross.") &&
        (name.ends_with(".key") || name.ends_with(".value")))
        return fmt::format("{}.{}", entry.cachedBy, name.ends_with(".key") ? 'k' : 'v');
    return "";
}

/// A safetensors file of tensors with one element.
class Parameters {
public:
    void addFloat(const std::string& name, float value) { m_floats.emplace_back(name, value); }
    void addInt8(const std::string& name, int value) { m_bytes.emplace_back(name, value); }

    std::string file() const
    {
        Json header{{"__metadata__", {{"format", "pt"}, {"content", safetensorsMark}}}};
        archive::ByteWriter data;
        const auto add = [&](const std::string& name, const char* type, uint32_t bits, int size) {
            const size_t start = data.bytes().size();
            data.fixed(bits, size);
            appendMember(header, name,
                         {{"dtype", type}, {"shape", {1}}, {"data_offsets", {start, data.bytes().size()}}});
        };
        // The wider type comes first, so that all are aligned.
        for (const auto& [name, value] : m_floats)
            add(name, "F32", std::bit_cast<uint32_t>(value), 4);
        for (const auto& [name, value] : m_bytes)
            add(name, "I8", static_cast<uint32_t>(value), 1);
        std::string text = header.dump();
        text.resize((text.size() + 7) / 8 * 8, ' ');
        archive::ByteWriter length;
        length.fixed(text.size(), 8);
        return length.bytes() + text + data.bytes();
    }

private:
    std::vector<std::pair<std::string, float>> m_floats;
    std::vector<std::pair<std::string, int>> m_bytes;
};

bool storesScale(const ScaleEntry& entry)
{
    return entry.candidate && entry.candidate->hasRange();
}

std::string write(const ScaleTable& table, std::string_view)
{
    const scales::Demands demands(table, "compressed-tensors");
    demands.each([](const ScaleEntry& entry) { return !stemOf(entry).empty(); },
                 "a layer that is neither a Linear's input nor self-attention's cached keys or values",
                 "Capture with record=\"linear-inputs\" and kv_cache=True, or leave them out with --layer");
    demands.perTensor();
    demands.typeAmong({"int8", "fp8-e4m3", "mxfp8", "mxfp4", "nvfp4"});
    if (std::ranges::none_of(table.entries, storesScale))
        refuse(
            "Nothing was exported. compressed-tensors stores no scale for these layers: they are float, or their "
            "scales are computed at run time. For static scales leave out --dynamic, with --type int8 or "
            "fp8-e4m3.");
    Parameters parameters;
    std::set<std::string> stems;
    demands.each([&](const ScaleEntry& entry) { return stems.insert(stemOf(entry)).second; },
                 "two scales for one module", "Leave one out with --layer");
    for (const ScaleEntry& entry : table.entries) {
        if (!storesScale(entry))
            continue;
        const std::string stem = stemOf(entry);
        const Candidate& candidate = *entry.candidate;
        if (candidate.dynamic) {
            parameters.addFloat(stem + "_global_scale", static_cast<float>(1.0 / candidate.dynamic->globalScale));
            continue;
        }
        parameters.addFloat(stem + "_scale", candidate.quantizer.scale);
        if (!entry.isSymmetric())
            parameters.addInt8(stem + "_zero_point", candidate.quantizer.zeroPoint);
    }
    return parameters.file();
}

std::string advise(const ScaleTable& table)
{
    LayerNames dynamic;
    LayerNames ignored;
    for (const ScaleEntry& entry : table.entries) {
        if (!storesScale(entry))
            (entry.candidate ? dynamic : ignored).push_back(entry.layer);
    }
    std::string advice =
        "Add these tensors to a checkpoint whose quantization_config has the same scheme. They hold no weights.";
    if (!dynamic.empty())
        advice += fmt::format(" There is none for {}: mark their activations as dynamic.", listOfNames(dynamic));
    if (!ignored.empty())
        advice += fmt::format(" There is none for {}, which must stay float.", listOfNames(ignored));
    return advice;
}

} // namespace

ScaleFormat compressedTensorsFormat()
{
    return {.id = "compressed-tensors",
            .title = "compressed-tensors (vLLM)",
            .extension = "safetensors",
            .write = write,
            .advise = advise,
            .holdsDynamic = true,
            .isBinary = true};
}

} // namespace calibscope
