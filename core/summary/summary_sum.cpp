#include "core/summary/summary_sum.h"

#include <algorithm>

namespace calibscope {

void SummarySum::add(const Summary& summary)
{
    m_allButBins.mergeAllButBins(summary);
    m_negative.add(summary.negative);
    m_positive.add(summary.positive);
}

Summary SummarySum::total() const
{
    Summary summary = m_allButBins;
    m_negative.storeIn(summary.negative);
    m_positive.storeIn(summary.positive);
    return summary;
}

void SummarySum::DenseBins::add(const SignedPart& part)
{
    if (part.keys.empty())
        return;
    if (counts.empty())
        firstKey = part.keys.front();
    const uint32_t first = std::min(firstKey, part.keys.front());
    counts.insert(counts.begin(), firstKey - first, 0);
    firstKey = first;
    counts.resize(std::max<size_t>(counts.size(), part.keys.back() - first + 1));
    for (size_t i = 0; i < part.keys.size(); ++i)
        counts[part.keys[i] - first] += part.counts[i];
}

void SummarySum::DenseBins::storeIn(SignedPart& part) const
{
    for (uint32_t i = 0; i < counts.size(); ++i) {
        if (counts[i] > 0) {
            part.keys.push_back(firstKey + i);
            part.counts.push_back(counts[i]);
        }
    }
}

} // namespace calibscope
