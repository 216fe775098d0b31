#pragma once

#include "core/archive/summary_set.h"
#include "core/graph/graph.h"

namespace calibscope {

struct AnalysisCache;
struct CacheBudget;

/// An opened dump, or the summary files that stand in for one. Immutable, but for a cache that changes no answer.
class Activations {
public:
    /// Opens files and folders. Throws Error and Cancelled.
    Activations(std::span<const Path> inputs, const ReadOptions& options, const CacheBudget& budget,
                const std::stop_token& stop = {});
    ~Activations();

    const Dump& dump() const { return m_dump; }
    /// Names and ids are the same in all; ties are not.
    const Graph& graph(PlacedRoles placed = PlacedRoles::All) const;
    /// Null for a dump.
    const archive::SummarySet* stored() const { return m_stored.get(); }
    AnalysisCache& cache() const { return *m_cache; }

private:
    Dump open(std::span<const Path> inputs, const ReadOptions& options, const std::stop_token& stop);

    std::unique_ptr<const archive::SummarySet> m_stored;
    Dump m_dump;
    std::vector<Graph> m_graphs; ///< By PlacedRoles. One serves all if the dump records no roles.
    std::unique_ptr<AnalysisCache> m_cache;
};

} // namespace calibscope
