#include "core/summary/summary_sum.h"

#include <algorithm>
#include <ranges>

namespace calibscope {

namespace {

/// A layer's predicted error is a mean over its own values, so each is rescaled as if it had this many.
constexpr uint64_t commonCount = uint64_t{1} << 20;

Wide rescaled(Wide sum, uint64_t count)
{
    return static_cast<Wide>(
        std::min(static_cast<double>(sum) * commonCount / static_cast<double>(count), 0x1p127));
}

} // namespace

void SummarySum::add(const Summary& summary)
{
    m_allButBins.mergeAllButBins(summary);
    m_negative.add(summary.negative);
    m_positive.add(summary.positive);
    addImportance(summary);
}

void SummarySum::addImportance(const Summary& summary)
{
    m_lacksImportance |= summary.count > 0 && !summary.importance.isUsable();
    if (m_lacksImportance)
        return;
    const uint64_t count = summary.importance.covered;
    for (const ImportanceBin& bin : summary.importanceBins) {
        if (const Wide weight = rescaled(bin.weight, count); weight > 0)
            m_importance.try_emplace(bin.key, ImportanceBin{bin.key})
                .first->second.add({bin.key, weight, rescaled(bin.moment, count)});
    }
}

Summary SummarySum::total() const
{
    Summary summary = m_allButBins;
    m_negative.storeIn(summary.negative);
    m_positive.storeIn(summary.positive);
    summary.importance.covered = m_lacksImportance ? 0 : commonCount;
    if (!m_lacksImportance)
        std::ranges::copy(m_importance | std::views::values, std::back_inserter(summary.importanceBins));
    std::ranges::sort(summary.importanceBins, {}, &ImportanceBin::key);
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
