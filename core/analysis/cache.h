#pragma once

#include "core/analysis/memo.h"
#include "core/analysis/result.h"

namespace calibscope {

struct Summarized {
    Summary summary;
    Selection selection; ///< What another pass over the same values must use.
    bool trailingFill = false;

    size_t memoryUse() const { return summary.memoryUse(); }
};

struct Pooled {
    Summary summary;
    std::vector<Selection> selections; ///< Of each member.

    size_t memoryUse() const { return summary.memoryUse() + selections.size() * sizeof(Selection); }
};

struct FoundFactors {
    Factors factors;
    std::string failure; ///< Why the layer's weights cannot be used.

    size_t memoryUse() const { return factors.memoryUse() + failure.size(); }
};

/// In bytes. A Summary can outweigh a small layer's own data, so by default nothing is kept.
struct CacheBudget {
    size_t summaries = 0;
    size_t proposals = 0;
    size_t results = 0;

    /// The results of very many layers need the room, and a scan of those finds nothing left from the last one.
    CacheBudget forLayers(size_t count) const
    {
        const auto less = [count](size_t budget, size_t bytesPerLayer) {
            return budget - std::min(count * bytesPerLayer, budget / 8 * 7);
        };
        return {less(summaries, 8 << 10), less(proposals, 2 << 10), results};
    }
};

/// What each stage has worked out about one dump.
struct AnalysisCache {
    /// Smoothing and bias correction ask for the same profile, one after the other.
    static constexpr size_t leastForProfiles = size_t{8} << 20;

    explicit AnalysisCache(const CacheBudget& budget)
        : profiles(budget.summaries / 8 + leastForProfiles),
          factors(budget.proposals / 4),
          summaries(budget.summaries),
          pools(budget.summaries / 8),
          proposals(budget.proposals),
          results(budget.results)
    {}

    Memo<LayerSlice, ChannelProfile> profiles;
    Memo<LayerSlice, FoundFactors> factors;
    Memo<LayerSlice, Summarized> summaries;
    Memo<GroupSlice, Pooled> pools;
    Memo<ProposalRequest, Candidate> proposals;
    Memo<LayerRequest, LayerResult> results;
};

} // namespace calibscope
