#include "core/project/source.h"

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
    for (const archive::StoredLayer& layer : stored.catalog().layers) {
        dump.layers.push_back({layer.info});
        if (layer.originCount < stored.catalog().origins.size())
            partial.layers.push_back(layer.info.name);
        if (!layer.failure.empty())
            dump.layers.back().failure = {Cause::Unreadable, layer.failure};
    }
    partial.message = fmt::format(
        "Only some of the {} dumps went into {}. If a summary file is missing, those ranges are too narrow.",
        stored.catalog().origins.size(), listOfNames(partial.layers));
    if (!partial.layers.empty())
        dump.warnings.push_back(std::move(partial));
    if (options != ReadOptions{}) {
        dump.warnings.push_back({"reading_ignored",
                                 {},
                                 "Reading options have no effect on a summary file. Give them when it is made."});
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

Source::Source(std::span<const Path> inputs, const ReadOptions& options, const std::stop_token& stop)
{
    if (inputs.empty())
        throw UsageError("Name at least one dump.");
    const std::vector<Path> files = expandFolders(inputs);
    const auto summary = std::ranges::find_if(files, isSummaryFile);
    if (summary == files.end()) {
        try {
            const TensorStore* store = storeOf(files.front());
            m_dump = openDump(store ? *store : defaultStore(), files, options, stop);
        } catch (const Error& error) {
            throw withFilesPassedOver(error, inputs, files, stop);
        }
    } else if (const auto dump = std::ranges::find_if(files, storeOf); dump != files.end()) {
        throw Error(
            Cause::BadFile,
            fmt::format("{} is a summary file and {} a dump. Summarize the dump first, or open them apart.",
                        summary->string(), dump->string()));
    } else {
        m_stored = std::make_unique<archive::SummarySet>(files, stop);
        m_dump = dumpOf(*m_stored, options);
    }
    m_dump.requested = {inputs.begin(), inputs.end()};
    m_dump.filesFound = files.size();
    std::ranges::move(filesPassedOver(inputs, m_dump.files, stop), std::back_inserter(m_dump.warnings));
    for (size_t i = 0; i < m_dump.layers.size(); ++i)
        m_layerByName.emplace(m_dump.layers[i].info.name, i);
    m_sampleCount = m_dump.sampleCount();
    m_recentByLayer.resize(m_dump.layers.size());
}

std::optional<size_t> Source::findLayer(const std::string& name) const
{
    const auto found = m_layerByName.find(name);
    return found != m_layerByName.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<Summarized> Source::recall(const View& view) const
{
    const std::lock_guard lock(m_mutex);
    for (const auto entry : m_recentByLayer[view.layer]) {
        if (entry->first == view) {
            m_recent.splice(m_recent.begin(), m_recent, entry);
            return entry->second;
        }
    }
    return std::nullopt;
}

void Source::remember(const View& view, const Summarized& summarized) const
{
    if (m_cacheBytes == 0)
        return;
    const std::lock_guard lock(m_mutex);
    m_recent.emplace_front(view, summarized);
    m_recentByLayer[view.layer].push_back(m_recent.begin());
    m_usedBytes += summarized.summary->memoryUse();
    for (; m_usedBytes > m_cacheBytes; m_recent.pop_back()) {
        m_usedBytes -= m_recent.back().second.summary->memoryUse();
        std::erase(m_recentByLayer[m_recent.back().first.layer], std::prev(m_recent.end()));
    }
}

} // namespace calibscope
