#include "core/summary/metrics.h"

#include <algorithm>
#include <cmath>

namespace calibscope {
namespace {

/// A stretch of the number line that maps to one level.
struct Region {
    double end;
    double level;
    size_t levelIndex;
    bool clipped;
};

/// The regions in ascending order of `sign * x`, with ends and levels multiplied by `sign` too.
std::vector<Region> regionsOf(std::span<const double> levels, Range unclipped, double sign)
{
    const auto index = [&](size_t i) { return sign > 0 ? i : levels.size() - 1 - i; };
    const auto level = [&](size_t i) { return sign * levels[index(i)]; };
    const size_t last = levels.size() - 1;
    std::vector<Region> regions(levels.size() + 2);
    regions.front() = {sign > 0 ? unclipped.min : -unclipped.max, level(0), index(0), true};
    for (size_t i = 0; i < last; ++i)
        regions[i + 1] = {(level(i) + level(i + 1)) / 2, level(i), index(i), false};
    regions[last + 1] = {sign > 0 ? unclipped.max : -unclipped.min, level(last), index(last), false};
    regions.back() = {std::numeric_limits<double>::infinity(), level(last), index(last), true};
    return regions;
}

/// Calls `visit(region, count, squaredError)` for each piece of a cell that lies in one region. It is inlined so
/// that the caller's sums stay in registers.
template <typename Visit>
[[gnu::always_inline]] inline void visitPieces(std::span<const Cell> cells, std::span<const Region> regions,
                                               Visit visit)
{
    auto region = regions.begin();
    const auto visitPiece = [&](double low, double high, double count) {
        const double offset = (low + high) / 2 - region->level;
        visit(*region, count, count * (offset * offset + (high - low) * (high - low) * (1.0 / 12)));
    };
    for (const Cell& cell : cells) {
        while (region->end < cell.low)
            ++region;
        double low = cell.low;
        double count = cell.count;
        for (; region->end < cell.high; ++region) {
            const double share = count * (region->end - low) / (cell.high - low);
            visitPiece(low, region->end, share);
            count -= share;
            low = region->end;
        }
        visitPiece(low, cell.high, count);
    }
}

} // namespace

void Prediction::add(const Prediction& other)
{
    *this = {clipping + other.clipping, rounding + other.rounding, coarse || other.coarse,
             unreliable || other.unreliable};
}

void Metrics::predict(double weightedClipping, double weightedRounding)
{
    predicted = {weightedClipping, weightedRounding, false, isHeavyClipping(clippingMse, signal)};
}

void Metrics::predictCoarsely(double meanImportance)
{
    if (predicted)
        return;
    predict(meanImportance * clippingMse, meanImportance * roundingMse);
    predicted->coarse = true;
}

std::optional<double> Metrics::sqnrDb() const
{
    return signal > 0 && mse() > 0 ? std::optional(10 * std::log10(signal / mse())) : std::nullopt;
}

Metrics Metrics::dividedBy(double count) const
{
    if (count == 0)
        return *this;
    return {signal / count, clippingMse / count, roundingMse / count, clipped / count, exact};
}

Metrics estimateMetrics(const Distribution& distribution, const Quantizer& quantizer)
{
    double clipped = 0;
    double clipping = 0;
    double rounding = 0;
    const auto add = [&](const Region& region, double count, double squaredError) {
        if (region.clipped) {
            clipped += count;
            clipping += squaredError;
        } else {
            rounding += squaredError;
        }
    };
    const std::vector<double> levels = quantizer.levels();
    const std::vector<Region> upward = regionsOf(levels, quantizer.unclipped(), 1);
    // Zeros are exact unless a toolkit puts the zero point off the grid.
    const Cell zeros{0, 0, distribution.zeros};
    visitPieces({&zeros, 1}, upward, add);
    visitPieces(distribution.positive.cells(), upward, add);
    visitPieces(distribution.negative.cells(), regionsOf(levels, quantizer.unclipped(), -1), add);
    const double signal =
        distribution.negative.squaredDistanceAbove(0, 0) + distribution.positive.squaredDistanceAbove(0, 0);
    Metrics metrics = Metrics{signal, clipping, rounding, clipped}.dividedBy(distribution.count());
    if (distribution.weighted) {
        const Metrics weighted = estimateMetrics(*distribution.weighted, quantizer);
        metrics.predict(distribution.meanImportance * weighted.clippingMse,
                        distribution.meanImportance * weighted.roundingMse);
        metrics.predicted->unreliable |= distribution.importanceCapped;
    }
    return metrics;
}

std::vector<double> countsPerLevel(const Distribution& distribution, const Quantizer& quantizer)
{
    const std::vector<double> levels = quantizer.levels();
    std::vector<double> counts(levels.size());
    const auto add = [&](const Region& region, double count, double) { counts[region.levelIndex] += count; };
    visitPieces(distribution.positive.cells(), regionsOf(levels, quantizer.unclipped(), 1), add);
    visitPieces(distribution.negative.cells(), regionsOf(levels, quantizer.unclipped(), -1), add);
    return counts;
}

} // namespace calibscope
