#pragma once

#include "core/summary/summary.h"

namespace calibscope {

/// Merges many Summaries, each in the time that its own bins take. `Summary::merge` also walks all earlier ones'.
class SummarySum {
public:
    void add(const Summary& summary);
    /// It has no extents along any axis.
    Summary total() const;

private:
    /// A count for every bin from the least to the greatest that was seen.
    struct DenseBins {
        uint32_t firstKey = 0;
        std::vector<uint64_t> counts;

        void add(const SignedPart& part);
        void storeIn(SignedPart& part) const;
    };

    Summary m_allButBins;
    DenseBins m_negative;
    DenseBins m_positive;
};

} // namespace calibscope
