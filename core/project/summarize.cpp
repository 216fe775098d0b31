#include "core/project/summarize.h"

#include "core/archive/shard_guard.h"
#include "core/base/text.h"
#include "core/tensors/capture_warnings.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace calibscope {
namespace {

/// The layers with the usual number of samples say where each file's lie.
std::vector<archive::Origin> originsOf(const Dump& dump)
{
    std::map<uint64_t, size_t> votes;
    for (const Layer& layer : dump.layers)
        votes[layer.info.lengthOf(AxisRole::Sample)] += layer.info.axes[AxisRole::Sample] ? 1 : 0;
    const uint64_t usual =
        std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;

    std::vector<archive::Origin> origins;
    for (const DumpFile& file : dump.inputs)
        origins.emplace_back(archive::Origin::of(file)).samples.emplace();
    for (const Layer& layer : dump.layers) {
        if (!layer.info.axes[AxisRole::Sample] || layer.info.lengthOf(AxisRole::Sample) != usual)
            continue;
        for (const Part& part : layer.parts) {
            archive::SampleSpan& span = *origins[part.input].samples;
            const uint64_t first = span.count > 0 ? std::min(span.first, part.offset) : part.offset;
            span = {first, std::max(span.end(), part.offset + part.length) - first};
        }
    }
    std::ranges::sort(origins);
    return origins;
}

std::vector<Warning> warningsToKeep(const Source& source, const Selection& selection)
{
    std::vector<Warning> warnings = source.stored() ? source.stored()->catalog().warnings : source.dump().warnings;
    std::erase_if(warnings, isCaptureWarning);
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

/// All but what reading the layers adds.
archive::Catalog catalogFor(const Source& source, std::span<const View> views)
{
    const archive::SummarySet* stored = source.stored();
    archive::Catalog catalog{.origins = stored ? stored->catalog().origins : originsOf(source.dump()),
                             .warnings = warningsToKeep(source, views.front().selection),
                             .captures = source.dump().captures,
                             .mergeDepth = stored ? stored->catalog().mergeDepth : 0};
    for (const View& view : views) {
        catalog.layers.push_back(
            stored ? stored->catalog().layers[view.layer]
                   : archive::StoredLayer{.order = view.layer, .originCount = catalog.origins.size()});
    }
    return catalog;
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
    archive::Catalog catalog = catalogFor(source, views);
    if (source.stored())
        archive::requireNoShardLost(path, catalog, analysis.stop);
    archive::SummaryWriter writer(path);
    std::vector<LayerResult> results(views.size());
    analyze(analysis, requests, [&](LayerDetail detail) {
        const size_t layer = detail.result.request.view.layer;
        archive::StoredLayer& stored = catalog.layers[placeOf[layer]];
        stored.info = detail.info;
        stored.trailingFill = detail.result.trailingFill;
        if (detail.result.failure)
            stored.failure = detail.result.failure->message;
        else
            writer.add(*detail.summary, stored);
        results[placeOf[layer]] = std::move(detail.result);
    });
    if (analysis.stop.stop_requested())
        throw Cancelled{};
    if (std::ranges::any_of(results, [](const LayerResult& result) { return !result.failure; }))
        writer.commit(catalog);
    return results;
}

} // namespace calibscope
