#include "core/summary/grid_error.h"

#include "core/quant/float8.h"

#include <Eigen/Core>

#include <algorithm>
#include <numeric>

namespace calibscope {

std::vector<double> unitLevels(NumberType type, int count)
{
    if (!type.isInteger()) {
        const auto magnitudes = float8Magnitudes(type.family);
        return {magnitudes.begin(), magnitudes.end()};
    }
    std::vector<double> units(static_cast<size_t>(count) + 1);
    std::iota(units.begin(), units.end(), 0.0);
    return units;
}

void errorsByLevelCount(const Tail& tail, double scale, std::span<const double> units, std::span<double> errors)
{
    errors[0] = tail.squaredDistanceAbove(0, 0);
    size_t reached = 1;
    for (; reached < errors.size(); ++reached) {
        errors[reached] = scale * (units[reached - 1] + units[reached]) / 2;
        if (errors[reached] >= tail.peak())
            break;
    }
    tail.excessesAbove(errors.subspan(1, reached - 1));
    double error = errors[0];
    for (size_t k = 1; k < reached; ++k)
        errors[k] = error -= 2 * scale * (units[k] - units[k - 1]) * errors[k];
    std::ranges::fill(errors.subspan(reached), error);
}

ErrorCurve errorCurve(const Distribution& distribution, const Scheme& scheme, std::span<const Range> ranges)
{
    const Grid grid = gridOf(scheme);
    // Steps this fine are narrower than the bins, within which rounding error is even by assumption.
    const bool evenRounding = scheme.type.bits > 10;
    const std::vector<double> units = unitLevels(scheme.type, evenRounding ? 0 : grid.steps());
    std::vector<double> errors(units.size());

    const auto points = static_cast<Eigen::Index>(ranges.size());
    Eigen::ArrayXd clipping = Eigen::ArrayXd::Zero(points);
    Eigen::ArrayXd total = Eigen::ArrayXd::Zero(points);
    for (Eigen::Index i = 0; i < points; ++i) {
        const Quantizer quantizer = quantizerFor(ranges[static_cast<size_t>(i)], scheme);
        const double scale = quantizer.scale;
        const auto addSide = [&](const Tail& tail, int steps, double clipsAbove) {
            const double clipped = tail.squaredDistanceAbove(clipsAbove, scale * steps);
            clipping[i] += clipped;
            if (evenRounding) {
                total[i] += clipped + (tail.count() - tail.countAbove(clipsAbove)) * scale * scale / 12;
                return;
            }
            const size_t used = scheme.type.isInteger() ? static_cast<size_t>(steps) + 1 : units.size();
            errorsByLevelCount(tail, scale, units, std::span(errors).first(used));
            total[i] += errors[used - 1];
        };
        addSide(distribution.negative, quantizer.zeroPoint - grid.qmin, -quantizer.unclipped().min);
        addSide(distribution.positive, grid.qmax - quantizer.zeroPoint, quantizer.unclipped().max);
    }
    total = total.max(clipping);
    const auto mean = [&](const Eigen::ArrayXd& sums) {
        const Eigen::ArrayXd means = sums / std::max(distribution.count(), 1.0);
        return std::vector<double>(means.begin(), means.end());
    };
    return {mean(clipping), mean(total - clipping), mean(total)};
}

} // namespace calibscope
