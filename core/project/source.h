#pragma once

#include "core/dump/dump.h"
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

/// An opened dump, and the Summaries last made from it. Thread-safe.
class Source {
public:
    /// A Summary can outweigh a small layer's own data, so only `cacheBytes` of them are kept.
    explicit Source(Dump dump, size_t cacheBytes = 0);

    const Dump& dump() const { return m_dump; }
    std::optional<size_t> findLayer(const std::string& name) const;

    std::optional<Summarized> recall(const View& view) const;
    void remember(const View& view, const Summarized& summarized) const;

private:
    using Recent = std::list<std::pair<View, Summarized>>;

    Dump m_dump;
    std::unordered_map<std::string, size_t> m_layerByName;
    size_t m_cacheBytes;
    mutable std::mutex m_mutex;
    mutable Recent m_recent; ///< The latest first.
    mutable size_t m_usedBytes = 0;
};

} // namespace calibscope
