#include "core/summary/masks.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace calibscope {
namespace {

bool hasUncertainMasks(const Summary& summary)
{
    constexpr float greatestScore = 1000;
    constexpr uint64_t leastCount = 4;
    // A massive activation is one channel of one token, so far rarer than this.
    constexpr uint64_t rarest = 1000;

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
    const auto mostLieAt = [&](float mask) {
        return 2 * countIn(placeOf(bins::keyOf(0.98F * mask)), placeOf(bins::keyOf(1.02F * mask))) >= uncertain;
    };
    // People choose round numbers, and a wide channel does not.
    for (const float power : {1e4F, 1e5F, 1e6F, 1e7F, 1e8F}) {
        if (std::ranges::any_of(std::array{1, 2, 3, 5, 10},
                                [&](int digit) { return mostLieAt(static_cast<float>(digit) * power); }))
            return true;
    }
    return mostLieAt(65504);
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
