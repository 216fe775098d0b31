#include "core/summary/exact_counts.h"

#include "core/summary/kernels.h"

#include <algorithm>
#include <functional>

namespace calibscope {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

/// The Summary tells which bin holds a rank. Counting that bin's values by their dropped bits gives the rest.
struct RankSearch {
    uint64_t rank = 0;
    uint32_t signAndKey = 0;
    uint64_t rankInBin = 0;       ///< By ascending magnitude.
    std::vector<uint64_t> counts; ///< Empty if the value is zero.

    float value() const
    {
        uint64_t below = 0;
        for (uint32_t dropped = 0; dropped < counts.size(); ++dropped) {
            below += counts[dropped];
            if (below > rankInBin)
                return std::bit_cast<float>(signAndKey << bins::droppedBits | dropped);
        }
        return 0;
    }
};

RankSearch locate(const Summary& summary, uint64_t rank)
{
    uint64_t negatives = 0;
    for (const uint64_t count : summary.negative.counts)
        negatives += count;
    if (rank >= negatives && rank < negatives + summary.zeros)
        return {rank};
    const bool isNegative = rank < negatives;
    const SignedPart& part = isNegative ? summary.negative : summary.positive;
    uint64_t remaining = isNegative ? negatives - 1 - rank : rank - negatives - summary.zeros;
    size_t bin = 0;
    for (; remaining >= part.counts.at(bin); ++bin)
        remaining -= part.counts[bin];
    return {rank, part.keys[bin] + (isNegative ? bins::perSign : 0), remaining,
            std::vector<uint64_t>(bins::droppedMask + 1)};
}

struct Counters {
    std::vector<LinearHistogram> histograms;
    std::vector<RankSearch> searches;
    std::vector<float> regionMin;
    std::vector<float> regionMax;
};

template <typename Value, typename Combine>
void combineInto(std::vector<Value>& total, const std::vector<Value>& share, Combine combine)
{
    std::ranges::transform(total, share, total.begin(), combine);
}

class ExactCounter : public SlabConsumer {
public:
    ExactCounter(Counters blank, const std::optional<Regions>& regions, Counters& common)
        : m_own(std::move(blank)), m_regions(regions), m_common(common)
    {}

    void add(const Slab& slab) override
    {
        for (LinearHistogram& histogram : m_own.histograms)
            histogram.add(slab.values);
        for (RankSearch& search : m_own.searches) {
            for (const float value : search.counts.empty() ? std::span<const float>() : slab.values) {
                if (const auto bits = std::bit_cast<uint32_t>(value);
                    bits >> bins::droppedBits == search.signAndKey && value != 0)
                    ++search.counts[bits & bins::droppedMask];
            }
        }
        if (m_regions) {
            m_regions->forEachRun(slab, [&](size_t region, std::span<const float> values) {
                kernels::extentsAlong(values, 1, {&m_own.regionMin[region], 1}, {&m_own.regionMax[region], 1});
            });
        }
    }

    void finish() override
    {
        for (size_t i = 0; i < m_own.histograms.size(); ++i)
            combineInto(m_common.histograms[i].counts, m_own.histograms[i].counts, std::plus());
        for (size_t i = 0; i < m_own.searches.size(); ++i)
            combineInto(m_common.searches[i].counts, m_own.searches[i].counts, std::plus());
        combineInto(m_common.regionMin, m_own.regionMin, std::ranges::min);
        combineInto(m_common.regionMax, m_own.regionMax, std::ranges::max);
    }

private:
    Counters m_own;
    const std::optional<Regions>& m_regions;
    Counters& m_common;
};

} // namespace

void ExactCountRequest::add(ExactCountRequest other)
{
    histograms.merge(other.histograms);
    ranks.merge(other.ranks);
    if (other.regions)
        regions = std::move(other.regions);
}

ExactCounts countExactly(const Scan& scan, const Summary& summary, const ExactCountRequest& request)
{
    if (request.isEmpty())
        return {};
    Counters blank;
    for (const LinearBins& layout : request.histograms)
        blank.histograms.emplace_back(layout);
    for (const uint64_t rank : request.ranks)
        blank.searches.push_back(locate(summary, rank));
    blank.regionMin.assign(request.regions ? request.regions->count() : 0, infinity);
    blank.regionMax.assign(blank.regionMin.size(), -infinity);

    Counters total = blank;
    runPass(scan, [&] { return std::make_unique<ExactCounter>(blank, request.regions, total); });

    ExactCounts exactCounts;
    for (LinearHistogram& histogram : total.histograms)
        exactCounts.histograms.emplace(LinearBins(histogram.bins), std::move(histogram));
    for (const RankSearch& search : total.searches)
        exactCounts.valueAtRank[search.rank] = search.value();
    for (size_t i = 0; i < total.regionMin.size(); ++i) {
        const bool hasValues = total.regionMin[i] <= total.regionMax[i];
        exactCounts.regionRanges.push_back(hasValues ? Range{total.regionMin[i] + 0.0, total.regionMax[i] + 0.0}
                                                     : Range{});
    }
    return exactCounts;
}

} // namespace calibscope
