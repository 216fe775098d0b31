#include "core/summary/distribution.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

namespace calibscope {
namespace {

constexpr uint32_t indexedOctaves = 12;

double droppedPart(float value)
{
    return std::bit_cast<uint32_t>(value) & bins::droppedMask;
}

/// Every value as a point: the listed ones, and the rest of each bin at its lower edge.
std::vector<Cell> pointsOf(const SignedPart& part, const DistinctValues& distinct, uint32_t signBit)
{
    std::vector<Cell> cells;
    cells.reserve(part.keys.size() + distinct.bits.size());
    auto next = static_cast<size_t>(std::ranges::lower_bound(distinct.bits, signBit) - distinct.bits.begin());
    for (size_t i = 0; i < part.keys.size(); ++i) {
        const size_t first = next;
        uint64_t onEdge = part.counts[i];
        for (; next < distinct.bits.size() && (distinct.bits[next] ^ signBit) >> bins::droppedBits == part.keys[i];
             ++next)
            onEdge -= distinct.counts[next];
        if (const float edge = bins::lowerEdge(part.keys[i]); onEdge > 0)
            cells.push_back({edge, edge, static_cast<double>(onEdge)});
        for (size_t listed = first; listed < next; ++listed) {
            const auto magnitude = std::bit_cast<float>(distinct.bits[listed] ^ signBit);
            cells.push_back({magnitude, magnitude, static_cast<double>(distinct.counts[listed])});
        }
    }
    return cells;
}

/// The bins without the extremes, and then the extremes as points.
std::vector<Cell> cellsOf(const SignedPart& part)
{
    std::vector<Cell> cells;
    cells.reserve(part.keys.size() + part.extremes.size());
    cells.resize(part.keys.size());
    for (size_t i = 0; i < part.keys.size(); ++i) {
        const uint32_t key = part.keys[i];
        cells[i] = {bins::lowerEdge(key), bins::lowerEdge(key + 1), static_cast<double>(part.counts[i])};
    }
    for (size_t left = part.extremes.size(); left > 0; --left) {
        if (--cells.back().count == 0)
            cells.pop_back();
    }
    if (!cells.empty())
        cells.back().high = std::min(cells.back().high, std::abs(part.extremes.back().value));
    for (const Extreme& extreme : std::views::reverse(part.extremes))
        cells.push_back({std::abs(extreme.value), std::abs(extreme.value), 1});
    return cells;
}

/// Whether a bin holds so much more than its neighbours that one repeated value must be the cause.
bool isSpike(std::span<const Cell> cells, size_t i)
{
    const auto towersOver = [&](const Cell& other) {
        const bool touches = other.high == cells[i].low || other.low == cells[i].high;
        return !touches || cells[i].count > 8 * other.count;
    };
    return cells[i].count >= 16 && (i == 0 || towersOver(cells[i - 1])) &&
           (i + 1 == cells.size() || towersOver(cells[i + 1]));
}

/// A clamp piles values on one number, which the extremes give exactly.
void placeClampedValues(std::vector<Cell>& cells, const SignedPart& part)
{
    if (cells.size() <= part.extremes.size())
        return;
    const size_t last = cells.size() - part.extremes.size() - 1;
    const auto repeated = std::span(part.extremes).last(8);
    const float value = std::abs(repeated.back().value);
    if (repeated.front().value == repeated.back().value && cells[last].high == value && isSpike(cells, last))
        cells[last].low = value;
}

/// Padding and plain backgrounds repeat one value, whose error then outweighs all others and depends on just
/// where in its bin it lies. The dropped bits of other values average out, so their total gives that away.
void placeDominantValue(std::array<std::vector<Cell>, 2>& sides, uint64_t droppedSum)
{
    auto unexplained = static_cast<double>(droppedSum);
    double spread = 0;
    Cell* largest = nullptr;
    bool largestIsSpike = false;
    for (std::vector<Cell>& cells : sides) {
        for (size_t i = 0; i < cells.size(); ++i) {
            if (cells[i].isPoint()) {
                unexplained -= cells[i].count * droppedPart(cells[i].low);
                continue;
            }
            spread += cells[i].count;
            if (!largest || cells[i].count > largest->count) {
                largest = &cells[i];
                largestIsSpike = isSpike(cells, i);
            }
        }
    }
    if (!largestIsSpike || largest->count < spread / 8)
        return;
    const double others = spread - largest->count;
    const double dropped = (unexplained - others * bins::droppedMask / 2) / largest->count;
    const double noise = 1 + bins::droppedMask * std::sqrt(others) / largest->count;
    if (dropped < -noise || dropped > bins::droppedMask + noise)
        return;
    const auto bits = static_cast<uint32_t>(std::lround(std::clamp<double>(dropped, 0, bins::droppedMask)));
    const auto value = std::bit_cast<float>(std::bit_cast<uint32_t>(largest->low) | bits);
    largest->low = largest->high = std::min(value, largest->high);
}

/// A cell for each bin, around the place where its importance lies and within the cells that its values fill.
Tail weightedTail(const Tail& counted, std::span<const ImportanceBin> importance, double unit)
{
    std::vector<Cell> weighted;
    weighted.reserve(importance.size());
    const std::span<const Cell> cells = counted.cells();
    size_t next = 0;
    for (const ImportanceBin& bin : importance) {
        const uint32_t key = bin.key % bins::perSign;
        while (next < cells.size() && bins::keyOf(cells[next].low) < key)
            ++next;
        Cell filled{next < cells.size() ? cells[next].low : 0};
        for (; next < cells.size() && bins::keyOf(cells[next].low) == key; ++next)
            filled = {filled.low, cells[next].high, filled.count + cells[next].count};
        if (filled.count == 0)
            continue;
        const double edge = bins::lowerEdge(key);
        // From its neighbour within the octave, since the last bin has no upper edge.
        const double width = std::abs(bins::lowerEdge(key ^ 1) - edge);
        const double centre = std::clamp<double>(edge + bin.centre() * width, filled.low, filled.high);
        const double reach = std::min(centre - filled.low, filled.high - centre) * std::sqrt(1 - 1 / filled.count);
        weighted.push_back(
            {static_cast<float>(centre - reach), static_cast<float>(centre + reach), bin.total() / unit});
    }
    return Tail(std::move(weighted));
}

void addImportance(const Summary& summary, Distribution& distribution)
{
    const std::span<const ImportanceBin> all = summary.importanceBins;
    const auto from = [&](uint32_t key) { return std::ranges::lower_bound(all, key, {}, &ImportanceBin::key); };
    double total = 0;
    for (const ImportanceBin& bin : all)
        total += bin.total();
    distribution.meanImportance = total / static_cast<double>(summary.importance.covered);
    distribution.importanceCapped = summary.importance.capped > 0;

    // Where only some batches have importance, they stand for all.
    const double unit = total / distribution.count();
    const auto zeros = from(ImportanceBin::zerosKey);
    const auto negative = from(bins::perSign);
    auto weighted = std::make_shared<Distribution>();
    weighted->positive = weightedTail(distribution.positive, {all.begin(), zeros}, unit);
    weighted->zeros = zeros != negative ? zeros->total() / unit : 0;
    weighted->negative = weightedTail(distribution.negative, {negative, all.end()}, unit);
    distribution.weighted = std::move(weighted);
}

} // namespace

Tail::Tail(std::vector<Cell> cells) : m_cells(std::move(cells)), m_fromCell(m_cells.size() + 1)
{
    if (m_cells.empty())
        return;
    Moments above;
    for (size_t i = m_cells.size(); i-- > 0;) {
        const Moments own = evenMoments(m_cells[i].low, m_cells[i].high, m_cells[i].count);
        m_fromCell[i] = above = {own.count + above.count, own.sum + above.sum, own.squares + above.squares};
    }
    const uint32_t endKey = bins::keyOf(m_cells.back().high) + 1;
    m_firstIndexedKey = endKey - std::min(endKey, indexedOctaves * bins::perOctave);
    m_cellAtKey.assign(endKey - m_firstIndexedKey, static_cast<uint32_t>(m_cells.size() - 1));
    for (size_t i = m_cells.size(); i-- > 0 && bins::keyOf(m_cells[i].low) >= m_firstIndexedKey;)
        m_cellAtKey[bins::keyOf(m_cells[i].low) - m_firstIndexedKey] = static_cast<uint32_t>(i);
    for (uint32_t first = UINT32_MAX; uint32_t & cell : std::views::reverse(m_cellAtKey))
        cell = first = std::min(first, cell);
}

Tail::Moments Tail::evenMoments(double low, double high, double count)
{
    const double middle = (low + high) / 2;
    return {count, count * middle, count * (middle * middle + (high - low) * (high - low) * (1.0 / 12))};
}

inline size_t Tail::firstCellAbove(double threshold) const
{
    // One bin early, in case the conversion to float rounded up into the next.
    const uint32_t key = bins::keyOf(static_cast<float>(threshold));
    const auto isBelow = [&](const Cell& cell) { return cell.high <= threshold; };
    size_t i = key > m_firstIndexedKey
                   ? m_cellAtKey[key - 1 - m_firstIndexedKey]
                   : static_cast<size_t>(std::ranges::partition_point(m_cells, isBelow) - m_cells.begin());
    // No branch could be predicted for these two steps, and they are nearly always enough.
    i += isBelow(m_cells[i]) ? 1 : 0;
    i += isBelow(m_cells[i]) ? 1 : 0;
    while (isBelow(m_cells[i]))
        ++i;
    return i;
}

Tail::Moments Tail::momentsAbove(double threshold) const
{
    if (threshold >= peak())
        return {};
    if (threshold <= 0)
        return m_fromCell.front();
    const size_t i = firstCellAbove(threshold);
    const Cell& cell = m_cells[i];
    if (cell.low >= threshold)
        return m_fromCell[i];
    const Moments part = evenMoments(threshold, cell.high, cell.count * (cell.high - threshold) / cell.width());
    const Moments& above = m_fromCell[i + 1];
    return {part.count + above.count, part.sum + above.sum, part.squares + above.squares};
}

void Tail::excessesAbove(std::span<double> thresholds) const
{
    // The searches spend most of their time here. In two loops, the processor overlaps the cache misses.
    thread_local std::vector<size_t> firstCells;
    firstCells.resize(thresholds.size());
    std::ranges::transform(thresholds, firstCells.begin(),
                           [&](double threshold) { return firstCellAbove(threshold); });
    for (auto i = firstCells.begin(); double& threshold : thresholds) {
        const Cell& cell = m_cells[*i];
        const Moments& above = m_fromCell[*i++ + 1];
        const double from = std::max<double>(threshold, cell.low);
        // Picked by an index, since a branch would be mispredicted half of the time.
        const std::array counts{cell.count, cell.count * (cell.high - threshold) / cell.width()};
        const double count = counts[cell.low < threshold ? 1 : 0];
        threshold = (count * ((from + cell.high) / 2) + above.sum) - threshold * (count + above.count);
    }
}

double Tail::squaredDistanceAbove(double threshold, double centre) const
{
    const Moments above = momentsAbove(threshold);
    return std::max(0.0, above.squares - centre * (2 * above.sum - centre * above.count));
}

Distribution::Distribution(const Summary& summary) : zeros(static_cast<double>(summary.zeros))
{
    if (summary.distinct.complete) {
        negative = Tail(pointsOf(summary.negative, summary.distinct, 1U << 31));
        positive = Tail(pointsOf(summary.positive, summary.distinct, 0));
    } else {
        std::array sides{cellsOf(summary.negative), cellsOf(summary.positive)};
        placeClampedValues(sides[0], summary.negative);
        placeClampedValues(sides[1], summary.positive);
        placeDominantValue(sides, summary.droppedSum);
        negative = Tail(std::move(sides[0]));
        positive = Tail(std::move(sides[1]));
    }
    if (summary.importance.isUsable())
        addImportance(summary, *this);
}

double Distribution::nonZeroCountIn(double low, double high) const
{
    const auto countFrom = [&](double value) {
        return value > 0 ? positive.countAbove(std::nextafter(value, 0.0))
                         : positive.count() + negative.count() - negative.countAbove(-value);
    };
    return countFrom(low) - countFrom(high);
}

double magnitudeAtRank(std::span<const Tail* const> tails, double rank)
{
    // Bisects the float32 bit patterns, so that a value that the Summary knows exactly comes out exactly.
    const auto atWholeRank = [&](double whole) -> double {
        uint32_t low = 0;
        auto high = std::bit_cast<uint32_t>(std::numeric_limits<float>::max());
        while (low < high) {
            const uint32_t middle = low + (high - low) / 2;
            double above = 0;
            for (const Tail* tail : tails)
                above += tail->countAbove(std::bit_cast<float>(middle));
            if (above <= whole + 0.5)
                high = middle;
            else
                low = middle + 1;
        }
        return std::bit_cast<float>(low);
    };
    const double whole = std::floor(rank);
    return std::lerp(atWholeRank(whole), atWholeRank(whole + 1), rank - whole);
}

} // namespace calibscope
