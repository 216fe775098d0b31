#include "core/tensors/geometry.h"

#include "core/base/text.h"
#include "core/tensors/limits.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace calibscope {
namespace {

bool isRagged(const Part& part)
{
    return part.dataset->access == Dataset::Access::Ragged;
}

Shape shapeOf(const Part& part)
{
    if (isRagged(part))
        return {volume(part.region.extent), varyingExtent};
    return part.reshape(part.region).extent;
}

/// An attribute counts the axes of the dataset; the layer may have lost one and gained one.
std::optional<size_t> layerAxisFor(std::optional<int64_t> attribute, const Part& part)
{
    const auto axis = attribute ? resolveAxis(*attribute, part.region.extent) : std::nullopt;
    if (!axis || axis == part.slicedAxis || isRagged(part))
        return std::nullopt;
    return *axis - (part.slicedAxis && *part.slicedAxis < *axis ? 1 : 0) + (part.addsSampleAxis ? 1 : 0);
}

uint64_t storedValuesOf(const Part& part)
{
    if (!part.dataset->writtenTiles)
        return volume(part.region.extent);
    uint64_t total = 0;
    for (const Box& tile : *part.dataset->writtenTiles) {
        if (const auto common = intersection(tile, part.region))
            total += volume(common->extent);
    }
    return total;
}

void joinParts(Layer& layer)
{
    LayerInfo& info = layer.info;
    info.shape = shapeOf(layer.parts[0]);
    uint64_t offset = 0;
    std::vector<std::string> types;
    for (Part& part : layer.parts) {
        const Shape shape = shapeOf(part);
        layer.flattened |= shape.size() != info.shape.size();
        for (size_t axis = 0; axis < shape.size() && !layer.flattened; ++axis)
            info.shape[axis] = info.shape[axis] == shape[axis] ? shape[axis] : varyingExtent;
        part.length = layer.flattened ? 0 : shape[layer.joinAxis];
        part.offset = std::exchange(offset, offset + part.length);
        info.storedValues += storedValuesOf(part);
        if (const auto type = nameOf(part.dataset->type); std::ranges::count(types, type) == 0)
            types.emplace_back(type);
    }
    info.storedType = join(types, ", ");
    if (layer.flattened)
        info.shape = {varyingExtent};
    else
        info.shape[layer.joinAxis] = offset;
    info.hasGaps = info.storedValues != volume(info.shape);
}

std::optional<size_t> channelAxisOf(const Layer& layer, const Annotations& annotations, const ReadOptions& options)
{
    const Shape& shape = layer.info.shape;
    if (shape.size() < 2)
        return std::nullopt;
    auto axis = options.channelAxis ? resolveAxis(*options.channelAxis, shape) : std::nullopt;
    if (!axis)
        axis = layerAxisFor(annotations.axes[AxisRole::Channel], layer.parts[0]);
    if (!axis) {
        const std::optional<size_t> tokens = layer.info.axes[AxisRole::Token];
        const size_t last = shape.size() - 1;
        const bool isImage = (shape.size() == 4 || shape.size() == 5) && !tokens;
        axis = isImage || tokens == last ? 1 : last;
    }
    return shape[*axis] == varyingExtent ? std::nullopt : axis;
}

/// Among the axes of a part, before it gains one for its sample. A flag for all layers does not mean the channels
/// of a pooled output, nor the samples of an image. With axis 0, it means the tensors of the rank `timeFirstRank`.
std::optional<size_t> statedTokenAxis(const Part& part, const Annotations& annotations, const ReadOptions& options,
                                      size_t timeFirstRank)
{
    const size_t rank = shapeOf(part).size();
    if (rank < 2)
        return std::nullopt;
    const auto axis = layerAxisFor(options.tokenAxis, part);
    const bool fits = axis && (axis == 0 ? rank == timeFirstRank : rank > 2) &&
                      axis != layerAxisFor(annotations.axes[AxisRole::Sample], part);
    return fits ? axis : layerAxisFor(annotations.axes[AxisRole::Token], part);
}

/// Unless it is stated, it lies between the samples and the channels of a tensor with three axes.
void settleTokenAxis(Layer& layer)
{
    LayerInfo& info = layer.info;
    std::optional<size_t>& axis = info.axes[AxisRole::Token];
    const std::optional<size_t> samples = info.axes[AxisRole::Sample];
    if (!axis && info.shape.size() == 3 && info.axes[AxisRole::Channel] == 2 && samples && *samples < 2)
        axis = 1 - *samples;
    // Along the axis on which batches are joined, an index is no position.
    if (layer.flattened || axis == samples || (axis == layer.joinAxis && layer.parts.size() > 1))
        axis.reset();
    for (size_t part = 0; axis && part < layer.parts.size(); ++part)
        info.longestSequence = std::max(info.longestSequence, shapeOf(layer.parts[part])[*axis]);
}

KernelUse kernelUseOf(const LayerDraft& draft)
{
    const Layer& layer = draft.layer;
    const Annotations& first = draft.entries[0]->annotations;
    KernelUse kernel{.role = first.kernelRole, .producerInput = first.producerInput};
    const auto count = [](std::optional<int64_t> macs) {
        return static_cast<uint64_t>(std::max<int64_t>(macs.value_or(0), 0));
    };
    for (const Entry* entry : draft.entries)
        kernel.addWork(count(entry->annotations.macs), count(entry->annotations.producerMacs));
    // Along the axis on which batches are joined, an index is no channel.
    const auto axis = layer.flattened ? std::nullopt : layerAxisFor(first.kernelAxis, layer.parts[0]);
    if (axis && (*axis != layer.joinAxis || layer.parts.size() == 1) && layer.info.shape[*axis] != varyingExtent &&
        layer.info.shape[*axis] <= limits::kernelLength)
        kernel.axis = axis;
    return kernel;
}

Layer shapeLayer(LayerDraft draft, const ReadOptions& options, size_t timeFirstRank)
{
    Layer& layer = draft.layer;
    if (layer.failure) {
        layer.parts.clear();
        return layer;
    }
    const Annotations& annotations = draft.entries[0]->annotations;
    const auto hasSampleAxis = [](const Part& part) { return isRagged(part) || shapeOf(part)[0] == 1; };
    const bool infersSamples = !annotations.axes[AxisRole::Sample] && !annotations.hasNoSamples;
    const auto tokenAxis = statedTokenAxis(layer.parts[0], annotations, options, timeFirstRank);
    // Tokens come first in one sequence, or in a time-first batch.
    const bool isSequence = tokenAxis == 0 && shapeOf(layer.parts[0]).size() == 2;
    if (infersSamples &&
        (isSequence || (draft.partsAreSamples && !std::ranges::all_of(layer.parts, hasSampleAxis)))) {
        for (Part& part : layer.parts)
            part.addsSampleAxis = !isRagged(part);
    }
    if (tokenAxis)
        layer.info.axes[AxisRole::Token] = *tokenAxis + (layer.parts[0].addsSampleAxis ? 1 : 0);
    const bool isTimeFirst = infersSamples && layer.info.axes[AxisRole::Token] == 0;
    const auto sampleAxis = isTimeFirst ? 1 : layerAxisFor(annotations.axes[AxisRole::Sample], layer.parts[0]);
    layer.joinAxis = sampleAxis.value_or(0);
    joinParts(layer);
    layer.info.opType = annotations.opType;
    layer.info.fused = !annotations.fusedInto.empty();
    layer.info.scaleFrom = layer.info.fused ? annotations.fusedInto : annotations.scaleFrom;
    layer.info.sameTensor = annotations.sameTensor && !layer.info.fused;
    layer.info.cachedBy = annotations.cachedBy;
    layer.info.axes[AxisRole::Sample] = layer.flattened ? std::nullopt : sampleAxis;
    layer.info.axes[AxisRole::Channel] = channelAxisOf(layer, annotations, options);
    layer.info.kernel = kernelUseOf(draft);
    return std::move(layer);
}

/// A file, and the batch components of a path in it.
struct BatchId {
    size_t input;
    std::string name;

    bool operator<(const BatchId& other) const
    {
        return input != other.input ? input < other.input : naturalLess(name, other.name);
    }
};

using Batches = std::vector<BatchId>;

/// A layer that did not run on some inputs gets gaps there, so that a sample has the same number in all layers.
void alignBatches(std::vector<Layer>& layers, const std::vector<Batches>& batches)
{
    const auto extentOf = [&](size_t layer, size_t part) { return layers[layer].parts[part].length; };
    std::vector<size_t> fullestFirst;
    for (size_t layer = 0; layer < layers.size(); ++layer) {
        if (layers[layer].info.shape.size() >= 2 && !batches[layer].empty() &&
            std::set(batches[layer].begin(), batches[layer].end()).size() == batches[layer].size())
            fullestFirst.push_back(layer);
    }
    std::ranges::stable_sort(fullestFirst, std::greater(), [&](size_t layer) { return batches[layer].size(); });

    // Layers belong together if they share a batch, and agree on the size of each that they share.
    std::map<BatchId, uint64_t> sizes;
    std::vector<size_t> together;
    for (const size_t layer : fullestFirst) {
        bool shares = sizes.empty();
        bool agrees = true;
        for (size_t part = 0; part < batches[layer].size(); ++part) {
            const auto known = sizes.find(batches[layer][part]);
            shares = shares || known != sizes.end();
            agrees = agrees && (known == sizes.end() || known->second == extentOf(layer, part));
        }
        if (!shares || !agrees)
            continue;
        together.push_back(layer);
        for (size_t part = 0; part < batches[layer].size(); ++part)
            sizes.emplace(batches[layer][part], extentOf(layer, part));
    }

    std::map<BatchId, uint64_t> offsets;
    uint64_t total = 0;
    for (const auto& [batch, size] : sizes)
        offsets[batch] = std::exchange(total, total + size);
    for (const size_t index : together) {
        Layer& layer = layers[index];
        if (layer.parts.size() == sizes.size())
            continue;
        for (size_t part = 0; part < layer.parts.size(); ++part)
            layer.parts[part].offset = offsets.at(batches[index][part]);
        layer.info.shape[layer.joinAxis] = total;
        layer.info.hasGaps = true;
        if (layer.info.kernel.axis == layer.joinAxis)
            layer.info.kernel.axis.reset();
    }
}

/// Without an attribute, axis 0 holds samples only where its length is the dump's most common number of samples.
/// That leaves out flattened tokens, attention heads and weights.
void inferSampleAxes(std::span<Layer* const> layers)
{
    const auto candidateCount = [](const LayerInfo& info) {
        return info.axes[AxisRole::Sample] ? info.lengthOf(AxisRole::Sample)
               : info.shape.size() >= 2    ? info.shape[0]
                                           : 0;
    };
    std::map<uint64_t, size_t> votes;
    for (const Layer* layer : layers) {
        if (const uint64_t count = candidateCount(layer->info))
            ++votes[count];
    }
    if (votes.empty())
        return;
    // A tie goes to the smaller count, since tokens and heads multiply the samples.
    const uint64_t common =
        std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
    for (Layer* layer : layers) {
        if (!layer->info.axes[AxisRole::Sample] && candidateCount(layer->info) == common)
            layer->info.axes[AxisRole::Sample] = 0;
    }
}

} // namespace

std::vector<Layer> shapeLayers(std::vector<LayerDraft> drafts, const ReadOptions& options)
{
    std::vector<Layer> layers;
    layers.reserve(drafts.size());
    std::vector<Batches> batches;
    std::vector<Layer*> mayHaveSamples;
    const auto hasThreeAxes = [](const LayerDraft& draft) {
        return !draft.layer.parts.empty() && shapeOf(draft.layer.parts[0]).size() == 3;
    };
    const size_t timeFirstRank = options.tokenAxis && std::ranges::any_of(drafts, hasThreeAxes) ? 3 : 2;
    for (LayerDraft& draft : drafts) {
        const Annotations annotations = draft.entries.empty() ? Annotations{} : draft.entries[0]->annotations;
        Batches& ids = batches.emplace_back();
        for (const Entry* entry : annotations.hasNoSamples ? std::span<const Entry* const>() : draft.entries)
            ids.push_back({entry->input, entry->batch});
        layers.push_back(shapeLayer(std::move(draft), options, timeFirstRank));
        if (!annotations.hasNoSamples)
            mayHaveSamples.push_back(&layers.back());
    }
    alignBatches(layers, batches);
    inferSampleAxes(mayHaveSamples);
    std::ranges::for_each(layers, settleTokenAxis);
    return layers;
}

} // namespace calibscope
