#include "core/analysis/activations.h"

#include "core/analysis/cache.h"
#include "core/base/text.h"
#include "core/tensors/capture_warnings.h"
#include "core/tensors/input_files.h"
#include "core/tensors/passed_over.h"

#include <fmt/core.h>

#include <algorithm>

namespace calibscope {
namespace {

Dump dumpOf(const archive::SummarySet& stored, const ReadOptions& options)
{
    Dump dump{.inputs = stored.files(),
              .files = stored.files(),
              .captures = stored.catalog().captures,
              .options = options,
              .warnings = captureWarnings(stored.catalog().captures)};
    std::ranges::copy(stored.catalog().warnings, std::back_inserter(dump.warnings));
    Warning partial{"shard_missing"};
    std::vector<Layer> layers;
    for (const archive::StoredLayer& layer : stored.catalog().layers) {
        layers.push_back({layer.info});
        if (layer.originCount < stored.catalog().origins.size())
            partial.layers.push_back(layer.info.name);
        if (!layer.failure.empty())
            layers.back().failure = {Cause::Unreadable, layer.failure};
    }
    dump.setLayers(std::move(layers));
    partial.message = fmt::format(
        "Only some of the {} dumps went into {}. If a summary file is missing, those ranges are too narrow.",
        stored.catalog().origins.size(), listOfNames(partial.layers));
    if (!partial.layers.empty())
        dump.warnings.push_back(std::move(partial));
    if (options != ReadOptions{}) {
        dump.warnings.push_back(
            {"reading_ignored",
             {},
             "Reading options have no effect on a summary file. Set them when you create the summary."});
    }
    return dump;
}

/// The file at fault may be a stray one, which hides those that were meant.
Error withFilesPassedOver(const Error& error, std::span<const Path> inputs, std::span<const Path> tried,
                          const std::stop_token& stop)
{
    std::vector<DumpFile> files;
    for (const Path& path : tried)
        files.push_back({path, stampOf(path).value_or(FileStamp{})});
    std::string message = error.what();
    for (const Warning& warning : filesPassedOver(inputs, files, stop))
        message += ' ' + warning.message;
    return {error.cause(), message};
}

} // namespace

Activations::Activations(std::span<const Path> inputs, const ReadOptions& options, const CacheBudget& budget,
                         const std::stop_token& stop)
    : m_dump(open(inputs, options, stop)),
      m_cache(std::make_unique<AnalysisCache>(budget.forLayers(m_dump.layers.size())))
{
    m_graphs.emplace_back(m_dump);
    if (m_dump.kernelRecords.roles) {
        m_graphs.emplace_back(m_dump, PlacedRoles::InputsAndOutputs);
        m_graphs.emplace_back(m_dump, PlacedRoles::Inputs);
    }
}

Activations::~Activations() = default;

const Graph& Activations::graph(PlacedRoles placed) const
{
    return m_graphs[m_graphs.size() > 1 ? indexOf(placed) : 0];
}

Dump Activations::open(std::span<const Path> inputs, const ReadOptions& options, const std::stop_token& stop)
{
    if (inputs.empty())
        throw UsageError("Name at least one dump.");
    const std::vector<Path> files = expandFolders(inputs);
    Dump dump;
    if (const auto summary = std::ranges::find_if(files, isSummaryFile); summary == files.end()) {
        try {
            dump = openDump(commonStoreOf(files), files, options, stop, inputs);
        } catch (const Error& error) {
            throw withFilesPassedOver(error, inputs, files, stop);
        }
    } else if (const auto other = std::ranges::find_if(files, storeOf); other != files.end()) {
        throw Error(
            Cause::BadFile,
            fmt::format("{} is a summary file and {} a dump. Summarize the dump first, or open them separately.",
                        summary->string(), other->string()));
    } else {
        m_stored = std::make_unique<archive::SummarySet>(files, stop);
        dump = dumpOf(*m_stored, options);
    }
    dump.requested = {inputs.begin(), inputs.end()};
    dump.filesFound = files.size();
    std::ranges::move(filesPassedOver(inputs, dump.files, stop), std::back_inserter(dump.warnings));
    return dump;
}

} // namespace calibscope
