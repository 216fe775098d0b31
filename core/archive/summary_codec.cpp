#include "core/archive/summary_codec.h"

#include "core/archive/bytes.h"
#include "core/base/json_reader.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace calibscope::archive {
namespace {

/// Far beyond any dump, and low enough that sums of such counts do not wrap round.
constexpr uint64_t mostValues = uint64_t{1} << 56;

void require(bool holds)
{
    if (!holds)
        throw Malformed("its counts and extremes contradict each other");
}

/// As two doubles and an exponent, which is exact for 80 bits and readable anywhere.
void writeSum(ByteWriter& out, long double sum)
{
    int exponent = 0;
    const long double fraction = std::frexp(sum, &exponent);
    out.real(static_cast<double>(fraction));
    out.real(static_cast<double>(fraction - static_cast<double>(fraction)));
    out.fixed(static_cast<uint16_t>(exponent), 2);
}

long double readSum(ByteReader& in)
{
    long double fraction = in.real();
    fraction += in.real();
    return std::ldexp(fraction, static_cast<int16_t>(in.fixed(2)));
}

void writeCounts(ByteWriter& out, std::span<const uint32_t> keys, std::span<const uint64_t> counts)
{
    out.varint(keys.size());
    for (uint64_t expected = 0; const uint32_t key : keys) {
        out.varint(key - expected);
        expected = uint64_t{key} + 1;
    }
    for (const uint64_t count : counts)
        out.varint(count);
}

void readCounts(ByteReader& in, uint64_t endKey, std::vector<uint32_t>& keys, std::vector<uint64_t>& counts)
{
    keys.resize(in.varint(in.remaining()));
    counts.resize(keys.size());
    for (uint64_t expected = 0; uint32_t & key : keys) {
        require(expected < endKey);
        expected += in.varint(endKey - 1 - expected);
        key = static_cast<uint32_t>(expected++);
    }
    for (uint64_t total = 0; uint64_t & count : counts) {
        count = in.varint(mostValues - total);
        require(count > 0);
        total += count;
    }
}

void writePart(ByteWriter& out, const SignedPart& part)
{
    writeCounts(out, part.keys, part.counts);
    for (const Extreme& extreme : part.extremes) {
        out.floats({&extreme.value, 1});
        out.varint(extreme.at[AxisRole::Sample]);
        out.varint(extreme.at[AxisRole::Channel]);
    }
}

uint64_t totalOf(const SignedPart& part)
{
    return std::accumulate(part.counts.begin(), part.counts.end(), uint64_t{0});
}

SignedPart readPart(ByteReader& in, float sign)
{
    SignedPart part;
    readCounts(in, bins::keyOf(HUGE_VALF), part.keys, part.counts);
    part.extremes.resize(std::min<uint64_t>(totalOf(part), SignedPart::extremesKept));
    size_t bin = part.keys.size();
    for (uint64_t leftInBin = 0; Extreme & extreme : part.extremes) {
        in.floats({&extreme.value, 1});
        extreme.at[AxisRole::Sample] = in.varint(mostValues);
        extreme.at[AxisRole::Channel] = in.varint(mostValues);
        leftInBin = (leftInBin == 0 ? part.counts[--bin] : leftInBin) - 1;
        require(sign * extreme.value > 0 && bins::keyOf(extreme.value) == part.keys[bin]);
    }
    require(std::ranges::is_sorted(part.extremes, isMoreExtreme));
    return part;
}

void writeExtents(ByteWriter& out, const AxisExtents& extents)
{
    out.varint(extents.length);
    out.floats(extents.min);
    out.floats(extents.max);
}

AxisExtents readExtents(ByteReader& in, Range whole)
{
    AxisExtents extents(in.varint(mostValues));
    in.floats(extents.min);
    in.floats(extents.max);
    for (size_t i = 0; i < extents.size(); ++i) {
        require(extents.hasValues(i) ? extents.min[i] >= whole.min && extents.max[i] <= whole.max
                                     : extents.min[i] == HUGE_VALF && extents.max[i] == -HUGE_VALF);
    }
    return extents;
}

/// `end` is the maximum, or the minimum negated. `near` holds the values of its sign.
void checkEnd(double end, const SignedPart& near, const SignedPart& far, uint64_t zeros)
{
    if (!near.extremes.empty())
        require(end == std::abs(near.extremes[0].value));
    else if (zeros > 0 || far.keys.empty())
        require(end == 0);
    else
        require(end < 0 && bins::keyOf(static_cast<float>(end)) == far.keys[0]);
}

void checkDistinct(const Summary& summary)
{
    const DistinctValues& distinct = summary.distinct;
    require(distinct.bits.size() <= (distinct.complete ? DistinctValues::most : 0));
    uint64_t listedInBin = 0;
    for (size_t i = 0; i < distinct.bits.size(); ++i) {
        const auto value = std::bit_cast<float>(distinct.bits[i]);
        const SignedPart& part = std::signbit(value) ? summary.negative : summary.positive;
        const auto bin = std::ranges::lower_bound(part.keys, bins::keyOf(value));
        require(bin != part.keys.end() && *bin == bins::keyOf(value));
        const bool sameBin = i > 0 && (distinct.bits[i] ^ distinct.bits[i - 1]) >> bins::droppedBits == 0;
        listedInBin = (sameBin ? listedInBin : 0) + distinct.counts[i];
        require(listedInBin <= part.counts[static_cast<size_t>(bin - part.keys.begin())]);
        require((distinct.bits[i] & bins::droppedMask) != 0 &&
                std::abs(value) <= std::abs(part.extremes[0].value));
    }
}

void writeWide(ByteWriter& out, Wide value)
{
    out.varint(static_cast<uint64_t>(value));
    out.varint(static_cast<uint64_t>(value >> 64));
}

Wide readWide(ByteReader& in)
{
    const Wide low = in.varint();
    return Wide{in.varint()} << 64 | low;
}

/// The keys that may have importance, ascending.
std::vector<uint32_t> importanceKeysOf(const Summary& summary)
{
    std::vector<uint32_t> keys = summary.positive.keys;
    keys.push_back(ImportanceBin::zerosKey);
    for (const uint32_t key : summary.negative.keys)
        keys.push_back(key + bins::perSign);
    return keys;
}

void writeImportance(ByteWriter& out, const Summary& summary)
{
    for (const uint64_t count :
         {summary.importance.covered, summary.importance.invalid, summary.importance.capped})
        out.varint(count);
    auto bin = summary.importanceBins.begin();
    for (const uint32_t key : importanceKeysOf(summary)) {
        const bool hasWeight = bin != summary.importanceBins.end() && bin->key == key;
        writeWide(out, hasWeight ? bin->weight : 0);
        if (hasWeight)
            writeWide(out, bin++->moment);
    }
}

void readImportance(ByteReader& in, Summary& summary)
{
    for (uint64_t* count : {&summary.importance.covered, &summary.importance.invalid, &summary.importance.capped})
        *count = in.varint(summary.count);
    require(summary.importance.covered > 0);
    for (const uint32_t key : importanceKeysOf(summary)) {
        if (const Wide weight = readWide(in); weight > 0)
            summary.importanceBins.push_back({key, weight, readWide(in)});
    }
}

} // namespace

std::string encodeSummary(const Summary& summary)
{
    ByteWriter out;
    for (const uint64_t count : {summary.zeros, summary.nan, summary.inf, summary.masked})
        out.varint(count);
    for (const double value : {summary.min, summary.max, summary.minUnmasked})
        out.real(value);
    out.floats({&summary.leastMagnitude, 1});
    writeSum(out, summary.sum);
    writeSum(out, summary.sumOfSquares);
    writePart(out, summary.negative);
    writePart(out, summary.positive);

    out.varint(summary.droppedSum);
    out.varint(summary.distinct.complete ? 1 : 0);
    writeCounts(out, summary.distinct.bits, summary.distinct.counts);
    writeExtents(out, summary.extents[AxisRole::Sample]);
    writeExtents(out, summary.extents[AxisRole::Channel]);
    if (summary.importance.covered > 0)
        writeImportance(out, summary);
    return out.bytes();
}

Summary decodeSummary(std::string_view bytes)
{
    ByteReader in(bytes);
    Summary summary;
    for (uint64_t* count : {&summary.zeros, &summary.nan, &summary.inf, &summary.masked})
        *count = in.varint(mostValues);
    for (double* value : {&summary.min, &summary.max, &summary.minUnmasked})
        *value = in.real();
    in.floats({&summary.leastMagnitude, 1});
    summary.sum = readSum(in);
    summary.sumOfSquares = readSum(in);
    summary.negative = readPart(in, -1);
    summary.positive = readPart(in, 1);
    summary.count = summary.zeros + totalOf(summary.negative) + totalOf(summary.positive);
    require(summary.count > 0
                ? std::isfinite(summary.min) && std::isfinite(summary.max) && summary.min <= summary.max
                : summary.min == HUGE_VAL && summary.max == -HUGE_VAL);
    require(summary.masked <= summary.count && summary.leastMagnitude > 0);
    checkEnd(summary.range().max, summary.positive, summary.negative, summary.zeros);
    checkEnd(-summary.range().min, summary.negative, summary.positive, summary.zeros);

    summary.droppedSum = in.varint();
    summary.distinct.complete = in.varint(1) == 1;
    readCounts(in, uint64_t{1} << 32, summary.distinct.bits, summary.distinct.counts);
    checkDistinct(summary);
    summary.extents[AxisRole::Sample] = readExtents(in, summary.range());
    summary.extents[AxisRole::Channel] = readExtents(in, summary.range());
    if (in.remaining() > 0)
        readImportance(in, summary);
    require(in.remaining() == 0);
    return summary;
}

std::string encodeTokens(const Summary& summary)
{
    ByteWriter out;
    writeExtents(out, summary.extents[AxisRole::Token]);
    for (const SignedPart* part : {&summary.negative, &summary.positive}) {
        for (const Extreme& extreme : part->extremes)
            out.varint(extreme.at[AxisRole::Token]);
    }
    return out.bytes();
}

void decodeTokens(std::string_view bytes, Summary& summary)
{
    ByteReader in(bytes);
    summary.extents[AxisRole::Token] = readExtents(in, summary.range());
    for (SignedPart* part : {&summary.negative, &summary.positive}) {
        for (Extreme& extreme : part->extremes)
            extreme.at[AxisRole::Token] = in.varint(mostValues);
        require(std::ranges::is_sorted(part->extremes, isMoreExtreme));
    }
    require(in.remaining() == 0);
}

} // namespace calibscope::archive
