#include "core/summary/summary.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace calibscope {
namespace {

/// Adds one sparse histogram to another.
void addCounts(std::vector<uint32_t>& keys, std::vector<uint64_t>& counts, std::span<const uint32_t> moreKeys,
               std::span<const uint64_t> moreCounts)
{
    std::vector<uint32_t> allKeys;
    allKeys.reserve(std::max(keys.size(), moreKeys.size()));
    std::ranges::set_union(keys, moreKeys, std::back_inserter(allKeys));
    std::vector<uint64_t> allCounts(allKeys.size());
    const auto add = [&](std::span<const uint32_t> someKeys, std::span<const uint64_t> someCounts) {
        for (size_t from = 0, to = 0; from < someKeys.size(); ++to) {
            if (allKeys[to] == someKeys[from])
                allCounts[to] += someCounts[from++];
        }
    };
    add(keys, counts);
    add(moreKeys, moreCounts);
    keys = std::move(allKeys);
    counts = std::move(allCounts);
}

void mergeExtremes(std::vector<Extreme>& into, const std::vector<Extreme>& other)
{
    std::vector<Extreme> merged;
    std::ranges::merge(into, other, std::back_inserter(merged), isMoreExtreme);
    merged.resize(std::min(merged.size(), SignedPart::extremesKept));
    into = std::move(merged);
}

void mergeExtents(AxisExtents& into, const AxisExtents& other)
{
    if (into.length != other.length)
        into = {};
    for (size_t i = 0; i < into.size(); ++i) {
        into.min[i] = std::min(into.min[i], other.min[i]);
        into.max[i] = std::max(into.max[i], other.max[i]);
    }
}

} // namespace

bool isMoreExtreme(const Extreme& a, const Extreme& b)
{
    return std::tuple(-std::abs(a.value), a.at.values) < std::tuple(-std::abs(b.value), b.at.values);
}

void SignedPart::addBinsOf(const SignedPart& other)
{
    addCounts(keys, counts, other.keys, other.counts);
}

void DistinctValues::merge(const DistinctValues& other)
{
    addCounts(bits, counts, other.bits, other.counts);
    if (!complete || !other.complete || bits.size() > most)
        *this = {false};
}

AxisExtents::AxisExtents(uint64_t axisLength) : length(axisLength)
{
    if (length == 0)
        return;
    while ((length - 1) >> runShift >= mostRecords)
        ++runShift;
    min.assign(((length - 1) >> runShift) + 1, std::numeric_limits<float>::infinity());
    max.assign(min.size(), -std::numeric_limits<float>::infinity());
}

void AxisExtents::add(uint64_t index, float low, float high)
{
    const uint64_t record = index >> runShift;
    min[record] = std::min(min[record], low);
    max[record] = std::max(max[record], high);
}

Range Statistics::range() const
{
    const auto narrowed = [](double value) -> double {
        constexpr double largest = std::numeric_limits<float>::max();
        return static_cast<float>(std::clamp(value, -largest, largest));
    };
    return count == 0 ? Range{} : Range{narrowed(min), narrowed(max)};
}

double Statistics::mean() const
{
    return min == max ? min : static_cast<double>(sum / static_cast<long double>(count));
}

double Statistics::standardDeviation() const
{
    if (min == max)
        return 0;
    const auto n = static_cast<long double>(count);
    return static_cast<double>(std::sqrt(std::max(sumOfSquares / n - (sum / n) * (sum / n), 0.0L)));
}

size_t Summary::memoryUse() const
{
    size_t records = 0;
    for (const AxisExtents& axis : extents.values)
        records += axis.size();
    return sizeof(Summary) + 12 * (negative.keys.size() + positive.keys.size() + distinct.bits.size()) +
           sizeof(Extreme) * (negative.extremes.size() + positive.extremes.size()) + 8 * records +
           sizeof(ImportanceBin) * importanceBins.size();
}

void Summary::merge(const Summary& other)
{
    negative.addBinsOf(other.negative);
    positive.addBinsOf(other.positive);
    addBins(importanceBins, other.importanceBins);
    mergeAllButBins(other);
}

void Summary::mergeAllButBins(const Summary& other)
{
    count += other.count;
    zeros += other.zeros;
    nan += other.nan;
    inf += other.inf;
    masked += other.masked;
    min = std::min(min, other.min);
    max = std::max(max, other.max);
    minUnmasked = std::min(minUnmasked, other.minUnmasked);
    leastMagnitude = std::min(leastMagnitude, other.leastMagnitude);
    sum += other.sum;
    sumOfSquares += other.sumOfSquares;
    importance.covered += other.importance.covered;
    importance.invalid += other.importance.invalid;
    importance.capped += other.importance.capped;
    mergeExtremes(negative.extremes, other.negative.extremes);
    mergeExtremes(positive.extremes, other.positive.extremes);

    droppedSum += other.droppedSum;
    distinct.merge(other.distinct);
    for (const AxisRole role : axisRoles)
        mergeExtents(extents[role], other.extents[role]);
}

} // namespace calibscope
