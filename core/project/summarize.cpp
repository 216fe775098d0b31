#include "core/project/summarize.h"

#include "core/base/text.h"

#include <fmt/core.h>

#include <algorithm>

namespace calibscope {
namespace {

std::vector<archive::Origin> originsOf(const Source& source)
{
    if (source.stored())
        return source.stored()->catalog().origins;
    std::vector<archive::Origin> origins;
    for (const DumpFile& file : source.dump().inputs) {
        origins.push_back({validUtf8(file.path.filename().string()),
                           fmt::format("{} {} {}", file.stamp.size, file.stamp.modifiedNs, file.stamp.inode)});
    }
    std::ranges::sort(origins);
    return origins;
}

/// `-o *.calsum` makes the first shard the output, and its dump may be gone.
void requireNoShardLost(const Path& path, std::span<const archive::Origin> merged, const std::stop_token& stop)
{
    std::vector<archive::Origin> earlier;
    try {
        earlier = archive::readCatalog({path}, stop).origins;
    } catch (const Error&) {
        return;
    }
    for (const archive::Origin& origin : earlier) {
        if (std::ranges::count(merged, origin.name, &archive::Origin::name) == 0) {
            throw Error(
                Cause::CannotWrite,
                fmt::format(
                    "{} summarizes {}, which the merge would lack, so it is not overwritten. Choose another name.",
                    path.string(), origin.name));
        }
    }
}

std::vector<Warning> warningsToKeep(const Source& source, const Selection& selection)
{
    std::vector<Warning> warnings = source.stored() ? source.stored()->catalog().warnings : source.dump().warnings;
    std::vector<std::string> samples;
    samples.reserve(selection.excludedSamples.size());
    for (const uint64_t sample : selection.excludedSamples)
        samples.push_back(std::to_string(sample));
    if (!samples.empty() && !source.stored()) {
        warnings.push_back({"samples_excluded",
                            {},
                            fmt::format("{} was summarized without sample {}.", source.dump().title(),
                                        listOfNames(samples, 10))});
    }
    return warnings;
}

} // namespace

std::vector<LayerResult> saveSummary(const Analysis& analysis, std::span<const View> views, const Path& path)
{
    const Source& source = analysis.source;
    std::vector<LayerRequest> requests;
    std::vector<size_t> placeOf(source.dump().layers.size());
    for (const View& view : views) {
        placeOf[view.layer] = requests.size();
        requests.push_back({view});
    }
    if (source.stored())
        requireNoShardLost(path, originsOf(source), analysis.stop);
    archive::SummaryWriter writer(path);
    archive::Catalog catalog{originsOf(source), std::vector<archive::StoredLayer>(views.size()),
                             warningsToKeep(source, views.front().selection)};
    std::vector<LayerResult> results(views.size());
    analyze(analysis, requests, [&](LayerDetail detail) {
        const size_t layer = detail.result.request.view.layer;
        archive::StoredLayer& stored = catalog.layers[placeOf[layer]];
        stored = source.stored() ? source.stored()->catalog().layers[layer]
                                 : archive::StoredLayer{.order = layer, .originCount = catalog.origins.size()};
        stored.info = detail.info;
        stored.trailingFill = detail.result.trailingFill;
        if (detail.result.failure)
            stored.failure = detail.result.failure->message;
        else
            writer.add(*detail.summary, stored);
        results[placeOf[layer]] = std::move(detail.result);
    });
    if (std::ranges::any_of(results, [](const LayerResult& result) { return !result.failure; }))
        writer.commit(catalog);
    return results;
}

} // namespace calibscope
