#include "core/analysis/save_summary.h"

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

std::vector<Warning> warningsToKeep(const Activations& activations, const Selection& selection)
{
    std::vector<Warning> warnings =
        activations.stored() ? activations.stored()->catalog().warnings : activations.dump().warnings;
    std::erase_if(warnings, isCaptureWarning);
    std::vector<std::string> samples;
    samples.reserve(selection.excludedSamples.size());
    for (const uint64_t sample : selection.excludedSamples)
        samples.push_back(std::to_string(sample));
    if (!samples.empty() && !activations.stored()) {
        warnings.push_back({"samples_excluded",
                            {},
                            fmt::format("{} was summarized without sample {}.", activations.dump().title(),
                                        listOfNames(samples, 10))});
    }
    return warnings;
}

/// All but what reading the layers adds.
archive::Catalog catalogFor(const Activations& activations, std::span<const LayerSlice> slices)
{
    const archive::SummarySet* stored = activations.stored();
    archive::Catalog catalog{.origins = stored ? stored->catalog().origins : originsOf(activations.dump()),
                             .warnings = warningsToKeep(activations, slices.front().selection),
                             .captures = activations.dump().captures,
                             .mergeDepth = stored ? stored->catalog().mergeDepth : 0};
    for (const LayerSlice& slice : slices) {
        catalog.layers.push_back(
            stored ? stored->catalog().layers[indexOf(slice.id)]
                   : archive::StoredLayer{.order = indexOf(slice.id), .originCount = catalog.origins.size()});
    }
    return catalog;
}

} // namespace

Results saveSummary(const Activations& activations, std::span<const LayerSlice> slices, const Path& path,
                    const Job& job)
{
    std::vector<LayerRequest> requests;
    Indexed<LayerId, size_t> placeOf(activations.dump().layers.size());
    for (const LayerSlice& slice : slices) {
        placeOf[slice.id] = requests.size();
        requests.push_back(LayerRequest::statisticsOf(slice));
    }
    archive::Catalog catalog = catalogFor(activations, slices);
    if (activations.stored())
        archive::requireNoShardLost(path, catalog, job.stop);
    archive::SummaryWriter writer(path, activations.dump());
    Results results(slices.size());
    analyzeInDetail(activations, requests, job, [&](LayerDetail detail) {
        const size_t place = placeOf[detail.result.layer()];
        archive::StoredLayer& stored = catalog.layers[place];
        stored.info = detail.info;
        stored.trailingFill = detail.result.trailingFill;
        if (detail.result.failure)
            stored.failure = detail.result.failure->message;
        else
            writer.add(*detail.summary, stored);
        results[place] = std::make_shared<LayerResult>(std::move(detail.result));
    });
    if (job.stop.stop_requested())
        throw Cancelled{};
    if (std::ranges::any_of(results, [](const SharedResult& result) { return !result->failure; }))
        writer.commit(catalog);
    return results;
}

} // namespace calibscope
