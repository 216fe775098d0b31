#include "core/summary/masks.h"

#include <algorithm>
#include <numeric>

namespace calibscope {
namespace {

bool hasUncertainMasks(const Summary& summary)
{
    constexpr float greatestScore = 1000;
    constexpr uint64_t leastCount = 4;
    // A massive activation is one channel of one token, so far rarer than this.
    constexpr uint64_t rarest = 1000;
    constexpr uint32_t alikeBins = bins::perOctave / 32;

    const SignedPart& negative = summary.negative;
    const auto placeOf = [&](uint32_t key) {
        return std::ranges::lower_bound(negative.keys, key) - negative.keys.begin();
    };
    const auto countIn = [&](ptrdiff_t first, ptrdiff_t end) {
        return std::accumulate(negative.counts.begin() + first, negative.counts.begin() + end, uint64_t{0});
    };
    const ptrdiff_t first = placeOf(bins::keyOf(greatestMask));
    const ptrdiff_t end = placeOf(bins::keyOf(1e9F));
    if (first == end || placeOf(bins::keyOf(greatestScore)) != first || summary.max >= greatestScore)
        return false;
    const uint64_t all = countIn(first, std::ssize(negative.keys));
    if (all == summary.count || all == summary.masked || all < std::max(leastCount, summary.count / rarest))
        return false;
    const uint64_t uncertain = countIn(first, end);
    return std::any_of(negative.keys.begin() + first, negative.keys.begin() + end, [&](uint32_t key) {
        return 2 * countIn(placeOf(key), std::min(end, placeOf(key + alikeBins))) >= uncertain;
    });
}

} // namespace

Summary summarizeWithMasks(const Scan& scan, Selection& used)
{
    used = scan.selection;
    Summary summary = summarize(scan);
    if (!hasUncertainMasks(summary))
        return summary;
    Selection unmasked = scan.selection;
    unmasked.ignoreMasks = true;
    unmasked.ignoreUncertainMasks = true;
    Summary rest = summarize({scan.values, unmasked, scan.pool, scan.stop});
    if (scan.selection.ignoreMasks) {
        used = unmasked;
        return rest;
    }
    summary.masked = summary.count - rest.count;
    summary.minUnmasked = rest.min;
    return summary;
}

} // namespace calibscope
