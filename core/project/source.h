#pragma once

#include "core/archive/summary_set.h"
#include "core/summary/selection.h"
#include "core/summary/summary.h"

#include <list>
#include <mutex>
#include <unordered_map>

namespace calibscope {

/// Which values of a layer a Summary covers.
struct View {
    size_t layer = 0;
    Selection selection;
    std::optional<size_t> channelAxis;

    bool operator==(const View&) const = default;
};

struct Summarized {
    std::shared_ptr<const Summary> summary;
    bool trailingFill = false;
};

/// An opened dump or set of summary files, and the Summaries last made from it. Thread-safe.
class Source {
public:
    /// Opens files and folders. Throws Error.
    explicit Source(std::span<const Path> inputs, const ReadOptions& options = {},
                    const std::stop_token& stop = {});

    /// A Summary can outweigh a small layer's own data, so only so many bytes of them are kept. None at first.
    void keepSummaries(size_t bytes) { m_cacheBytes = bytes; }

    /// Null for a dump. If set, the dump's layers have no parts.
    const archive::SummarySet* stored() const { return m_stored.get(); }

    const Dump& dump() const { return m_dump; }
    uint64_t sampleCount() const { return m_sampleCount; }
    std::optional<size_t> findLayer(const std::string& name) const;

    std::optional<Summarized> recall(const View& view) const;
    void remember(const View& view, const Summarized& summarized) const;

private:
    using Recent = std::list<std::pair<View, Summarized>>;

    std::unique_ptr<const archive::SummarySet> m_stored;
    Dump m_dump;
    std::unordered_map<std::string, size_t> m_layerByName;
    uint64_t m_sampleCount = 0;
    size_t m_cacheBytes = 0;
    mutable std::mutex m_mutex;
    mutable Recent m_recent; ///< The latest first.
    mutable std::vector<std::vector<Recent::iterator>> m_recentByLayer;
    mutable size_t m_usedBytes = 0;
};

} // namespace calibscope
