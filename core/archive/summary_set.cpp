#include "core/archive/summary_set.h"

#include "core/base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

namespace calibscope::archive {
namespace {

/// As the batches of a dump are joined.
void join(LayerInfo& info, const LayerInfo& more)
{
    const size_t joinAxis = info.sampleAxis.value_or(0);
    const bool sameRank = info.shape.size() == more.shape.size();
    if (!sameRank || info.sampleAxis != more.sampleAxis)
        info.sampleAxis.reset();
    if (!sameRank || info.channelAxis != more.channelAxis || info.channelAxis == joinAxis ||
        info.channelCount() != more.channelCount())
        info.channelAxis.reset();
    for (size_t axis = 0; sameRank && axis < info.shape.size(); ++axis) {
        uint64_t& extent = info.shape[axis];
        extent = axis == joinAxis             ? extent + more.shape[axis]
                 : extent == more.shape[axis] ? extent
                                              : varyingExtent;
    }
    if (!sameRank)
        info.shape = {varyingExtent};
    if (info.storedType != more.storedType)
        info.storedType = "mixed";
    info.storedValues += more.storedValues;
}

/// A run that straddles two records of `whole` widens both.
void place(const AxisExtents& part, uint64_t offset, AxisExtents& whole)
{
    for (uint64_t record = 0; whole.length > 0 && record < part.size(); ++record) {
        const uint64_t end = std::min((record + 1) << part.runShift, part.length);
        for (const uint64_t index : {record << part.runShift, end - 1})
            whole.add(std::min(offset + index, whole.length - 1), part.min[record], part.max[record]);
    }
}

} // namespace

struct SummarySet::Shard {
    std::vector<Origin> origins;
    uint64_t firstSample = 0;
};

SummarySet::SummarySet(std::span<const Path> paths, const std::stop_token& stop)
{
    std::vector<Shard> shards;
    std::map<std::string, std::vector<Piece>> piecesByName;
    std::map<Origin, uint64_t> firstSampleOf;
    std::set<std::string> said;
    uint64_t samples = 0;
    for (const Path& path : paths) {
        const DumpFile file{path, InputFile(path).stamp()};
        if (std::ranges::any_of(m_files,
                                [&](const DumpFile& other) { return other.stamp.sameFileAs(file.stamp); }))
            continue;
        Catalog catalog = readCatalog(file, stop);
        // Files that hold different layers of one dump hold the same samples.
        uint64_t first = samples;
        for (const Origin& origin : catalog.origins)
            first = std::min(first, firstSampleOf.try_emplace(origin, first).first->second);
        for (StoredLayer& layer : catalog.layers) {
            samples = std::max(samples, first + layer.info.sampleCount());
            std::vector<Piece>& pieces = piecesByName[layer.info.name];
            pieces.push_back({m_files.size(), std::move(layer)});
        }
        for (Warning& warning : catalog.warnings) {
            if (said.insert(warning.message).second)
                m_catalog.warnings.push_back(std::move(warning));
        }
        m_files.push_back(file);
        shards.push_back({std::move(catalog.origins), first});
    }

    std::vector<std::vector<Piece>> layers;
    layers.reserve(piecesByName.size());
    for (auto& [name, pieces] : piecesByName)
        layers.push_back(std::move(pieces));
    std::ranges::stable_sort(layers, {}, [](const std::vector<Piece>& pieces) {
        return std::ranges::min(pieces, {}, [](const Piece& piece) { return piece.stored.order; }).stored.order;
    });
    for (std::vector<Piece>& pieces : layers)
        addLayer(std::move(pieces), shards);

    std::set<Origin> origins;
    for (const Shard& shard : shards)
        origins.insert(shard.origins.begin(), shard.origins.end());
    m_catalog.origins = {origins.begin(), origins.end()};
    warnOfOverlap(shards);
}

void SummarySet::addLayer(std::vector<Piece> pieces, std::span<const Shard> shards)
{
    StoredLayer layer = pieces[0].stored;
    LayerInfo& info = layer.info;
    uint64_t samples = 0;
    layer.originCount = 0;
    for (Piece& piece : pieces) {
        const StoredLayer& stored = piece.stored;
        layer.originCount += stored.originCount;
        layer.order = std::min(layer.order, stored.order);
        layer.trailingFill |= stored.trailingFill;
        layer.failure = layer.failure.empty() ? stored.failure : layer.failure;
        if (layer.failure.empty() && &piece != pieces.data())
            join(info, stored.info);
        piece.firstSample = std::max(samples, shards[piece.file].firstSample);
        samples = piece.firstSample + stored.info.sampleCount();
    }
    if (info.sampleAxis)
        info.shape[*info.sampleAxis] = samples;
    if (info.sampleAxis && info.channelAxis == info.sampleAxis && pieces[0].firstSample > 0)
        info.channelAxis.reset();
    info.hasGaps = info.storedValues != volume(info.shape);
    m_catalog.layers.push_back(std::move(layer));
    m_pieces.push_back(std::move(pieces));
}

void SummarySet::warnOfOverlap(std::span<const Shard> shards)
{
    std::set<std::vector<size_t>> checked;
    for (const std::vector<Piece>& pieces : m_pieces) {
        std::vector<size_t> files;
        std::ranges::transform(pieces, std::back_inserter(files), &Piece::file);
        if (!checked.insert(files).second)
            continue;
        std::map<Origin, size_t> holders;
        for (const size_t file : files) {
            for (const Origin& origin : shards[file].origins) {
                const auto [holder, isNew] = holders.try_emplace(origin, file);
                if (isNew)
                    continue;
                const std::string message = fmt::format(
                    "{} and {} were both made from {}, and both hold layer {}. What they share counts twice.",
                    m_files[holder->second].path.filename().string(), m_files[file].path.filename().string(),
                    origin.name, pieces[0].stored.info.name);
                m_catalog.warnings.push_back({"counted_twice", {}, validUtf8(message)});
                return;
            }
        }
    }
}

Summary SummarySet::read(size_t layer) const
{
    const LayerInfo& info = m_catalog.layers[layer].info;
    AxisExtents samples(info.sampleCount());
    AxisExtents channels(info.channelCount());
    Summary total;
    for (const Piece& piece : m_pieces[layer]) {
        Summary part = readSummary(m_files[piece.file], piece.stored);
        place(part.samples, piece.firstSample, samples);
        place(part.channels, 0, channels);
        for (SignedPart* side : {&part.negative, &part.positive}) {
            for (Extreme& extreme : side->extremes) {
                extreme.sample = info.sampleAxis ? extreme.sample + piece.firstSample : 0;
                extreme.channel = info.channelAxis ? extreme.channel : 0;
            }
            std::ranges::sort(side->extremes, isMoreExtreme);
        }
        total.merge(part);
    }
    total.samples = std::move(samples);
    total.channels = std::move(channels);
    return total;
}

} // namespace calibscope::archive
