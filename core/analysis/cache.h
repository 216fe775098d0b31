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

/// In bytes. A Summary can outweigh a small layer's own data, so by default nothing is kept.
struct CacheBudget {
    size_t summaries = 0;
    size_t proposals = 0;
    size_t results = 0;
};

/// What each stage has worked out about one dump.
struct AnalysisCache {
    explicit AnalysisCache(const CacheBudget& budget)
        : summaries(budget.summaries),
          pools(budget.summaries / 8),
          proposals(budget.proposals),
          results(budget.results)
    {}

    Memo<LayerSlice, Summarized> summaries;
    Memo<GroupSlice, Pooled> pools;
    Memo<ProposalRequest, Candidate> proposals;
    Memo<LayerRequest, LayerResult> results;
};

} // namespace calibscope
