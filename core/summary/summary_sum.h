#pragma once

#include "core/summary/summary.h"

#include <unordered_map>

namespace calibscope {

/// Merges many Summaries, each in the time that its own bins take. `Summary::merge` also walks all earlier ones'.
class SummarySum {
public:
    void add(const Summary& summary);
    /// It has no extents along any axis. It has importance only if all have, and then its squared predicted error
    /// is the sum of theirs.
    Summary total() const;

private:
    /// A count for every bin from the least to the greatest that was seen.
    struct DenseBins {
        uint32_t firstKey = 0;
        std::vector<uint64_t> counts;

        void add(const SignedPart& part);
        void storeIn(SignedPart& part) const;
    };

    void addImportance(const Summary& summary);

    Summary m_allButBins;
    DenseBins m_negative;
    DenseBins m_positive;
    std::unordered_map<uint32_t, ImportanceBin> m_importance;
    bool m_lacksImportance = false;
};

} // namespace calibscope
