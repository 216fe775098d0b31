#include "core/project/source.h"

#include <algorithm>

namespace calibscope {
namespace {

/// Keeps the search through the cache short when Summaries are tiny.
constexpr size_t mostRemembered = 4096;

} // namespace

Source::Source(Dump dump, size_t cacheBytes) : m_dump(std::move(dump)), m_cacheBytes(cacheBytes)
{
    for (size_t i = 0; i < m_dump.layers.size(); ++i)
        m_layerByName.emplace(m_dump.layers[i].info.name, i);
}

std::optional<size_t> Source::findLayer(const std::string& name) const
{
    const auto found = m_layerByName.find(name);
    return found != m_layerByName.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<Summarized> Source::recall(const View& view) const
{
    const std::lock_guard lock(m_mutex);
    const auto found = std::ranges::find(m_recent, view, &Recent::value_type::first);
    if (found == m_recent.end())
        return std::nullopt;
    m_recent.splice(m_recent.begin(), m_recent, found);
    return found->second;
}

void Source::remember(const View& view, const Summarized& summarized) const
{
    const std::lock_guard lock(m_mutex);
    m_recent.emplace_front(view, summarized);
    m_usedBytes += summarized.summary->memoryUse();
    for (; m_usedBytes > m_cacheBytes || m_recent.size() > mostRemembered; m_recent.pop_back())
        m_usedBytes -= m_recent.back().second.summary->memoryUse();
}

} // namespace calibscope
