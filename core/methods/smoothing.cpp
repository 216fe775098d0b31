#include "core/methods/smoothing.h"

#include <cmath>
#include <numeric>

namespace calibscope {
namespace {

/// Empty for no smoothing.
using Alpha = std::optional<double>;

/// Of equal costs, the first wins.
constexpr std::array<Alpha, 8> alphas{std::nullopt, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9};

/// Interpolated, as NumPy's. 0 if there are no values.
double quantileOf(std::vector<double> values, double share)
{
    if (values.empty())
        return 0;
    std::ranges::sort(values);
    const double place = share * static_cast<double>(values.size() - 1);
    const double below = std::floor(place);
    return std::lerp(values[static_cast<size_t>(below)], values[static_cast<size_t>(std::ceil(place))],
                     place - below);
}

/// A channel that was quiet in calibration would be amplified, and clip on new data. So none counts as quieter
/// than this quantile of the peaks. After a GELU or ReLU a peak is one rare spike, and the next may hit any
/// channel.
double floorQuantileOf(const ChannelProfile& profile)
{
    // Gaussian noise peaks at 3 to 5 times its RMS.
    constexpr double leastSpikyRatio = 6;
    std::vector<double> ratios;
    for (size_t channel = 0; channel < profile.whole.size(); ++channel) {
        if (profile.meanSquares[channel] > 0)
            ratios.push_back(profile.whole.peak(channel) / std::sqrt(profile.meanSquares[channel]));
    }
    return quantileOf(std::move(ratios), 0.5) >= leastSpikyRatio ? 0.95 : 0.5;
}

/// 0 only if all channels are silent.
double leastPeakOf(const ChannelRanges& ranges, double floorQuantile)
{
    std::vector<double> peaks(ranges.size());
    for (size_t channel = 0; channel < ranges.size(); ++channel)
        peaks[channel] = ranges.peak(channel);
    if (const double floor = quantileOf(peaks, floorQuantile); floor > 0)
        return floor;
    std::erase(peaks, 0.0);
    return quantileOf(std::move(peaks), floorQuantile);
}

std::vector<float> factorsFor(const ChannelRanges& ranges, double floorQuantile, const WeightProfile& weights,
                              Alpha alpha)
{
    std::vector<float> factors(ranges.size(), 1);
    const double leastPeak = alpha ? leastPeakOf(ranges, floorQuantile) : 0;
    if (leastPeak == 0)
        return factors;
    const double largestWeight = std::ranges::max(weights.peaks());
    const double leastWeight = largestWeight > 0 ? 1e-5 * largestWeight : 1;
    std::vector<double> raw(ranges.size());
    for (size_t channel = 0; channel < ranges.size(); ++channel)
        raw[channel] = std::pow(std::max<double>(ranges.peak(channel), leastPeak), *alpha) /
                       std::pow(std::max<double>(weights.peaks()[channel], leastWeight), 1 - *alpha);
    // A typical channel stays as it is, so the layer keeps its units.
    const double median = quantileOf(raw, 0.5);
    std::ranges::transform(raw, factors.begin(), [&](double factor) {
        return static_cast<float>(std::clamp(factor / median, 1e-30, 1e30));
    });
    return factors;
}

Range smoothedRange(const ChannelRanges& ranges, std::span<const float> factors)
{
    Range range;
    for (size_t channel = 0; channel < ranges.size(); ++channel) {
        const double factor = factors[channel];
        range = {std::min(range.min, ranges.min[channel] / factor),
                 std::max(range.max, ranges.max[channel] / factor)};
    }
    return range;
}

/// The squared error of the products' outputs, for one row of inputs, from rounding the activations.
double activationCost(const ChannelProfile& profile, const WeightProfile& weights, std::span<const float> factors,
                      const Scheme& scheme)
{
    const double step = quantizerFor(smoothedRange(profile.whole, factors), scheme).scale;
    double gain = 0;
    for (size_t channel = 0; channel < factors.size(); ++channel)
        gain += static_cast<double>(factors[channel]) * factors[channel] * weights.sumsOfSquares()[channel];
    return step * step / 12 * gain;
}

/// The same from rounding the weights. Bias correction takes away what the channels' means cause.
double weightCost(const ChannelProfile& profile, const WeightProfile& weights, std::span<const float> factors,
                  bool biasCorrection)
{
    std::vector<double> powers(factors.size());
    for (size_t channel = 0; channel < factors.size(); ++channel) {
        const double mean = biasCorrection ? profile.means[channel] : 0;
        powers[channel] =
            std::max(0.0, profile.meanSquares[channel] - mean * mean) / factors[channel] / factors[channel];
    }
    double total = 0;
    double sampled = 0;
    for (size_t index = 0; index < weights.sampledColumns(); ++index) {
        const std::span<const float> column = weights.column(index);
        double peak = 0;
        double power = 0;
        for (size_t channel = 0; channel < factors.size(); ++channel) {
            peak = std::max(peak, static_cast<double>(factors[channel]) * column[channel]);
            power += column[channel] > 0 ? powers[channel] : 0;
            sampled += column[channel] > 0 ? 1 : 0;
        }
        const double step = peak / 127;
        total += step * step / 12 * power;
    }
    return sampled > 0 ? static_cast<double>(weights.count) * total / sampled : 0;
}

/// What each half keeps under the factors and the range that the other half gives.
ChannelLimits crossedLimits(const ChannelProfile& profile, const WeightProfile& weights, Alpha alpha,
                            const Scheme& scheme)
{
    ChannelLimits limits;
    for (size_t half = 0; half < 2; ++half) {
        const ChannelRanges& other = profile.halves[1 - half];
        const std::vector<float> factors = factorsFor(other, floorQuantileOf(profile), weights, alpha);
        const Range range = fitRange(smoothedRange(other, factors), scheme);
        for (const double factor : factors)
            limits[half].push_back({range.min * factor, range.max * factor});
    }
    return limits;
}

/// For each alpha, an estimate of what clipping on new data adds to the cost.
std::vector<double> clippingCosts(const Scan& scan, const ChannelProfile& profile, const WeightProfile& weights,
                                  const Scheme& scheme)
{
    std::vector<double> costs(alphas.size());
    if (profile.halving.axis == profile.axis || std::ranges::any_of(profile.halves, &ChannelRanges::isEmpty))
        return costs;
    std::vector<ChannelLimits> limits;
    limits.reserve(alphas.size());
    for (const Alpha alpha : alphas)
        limits.push_back(crossedLimits(profile, weights, alpha, scheme));
    std::ranges::transform(measureClipping(scan, profile, limits), costs.begin(), [&](const auto& errors) {
        return std::inner_product(errors.begin(), errors.end(), weights.sumsOfSquares().begin(), 0.0);
    });
    return costs;
}

Alpha bestAlpha(const Scan& scan, const ChannelProfile& profile, const WeightProfile& weights,
                const SmoothingGoal& goal)
{
    // Float8 has about the same relative error in every channel, and the cost assumes even steps.
    if (!goal.scheme.type.isInteger())
        return std::nullopt;
    std::vector<double> costs = clippingCosts(scan, profile, weights, goal.scheme);
    for (size_t i = 0; i < alphas.size(); ++i) {
        const std::vector<float> factors = factorsFor(profile.whole, floorQuantileOf(profile), weights, alphas[i]);
        costs[i] += activationCost(profile, weights, factors, goal.scheme);
        if (goal.recipe.weights != WeightType::Float)
            costs[i] += weightCost(profile, weights, factors, goal.recipe.biasCorrection);
    }
    // A ReLU's channel is silent until its feature appears, so the peaks of a few samples say little about it.
    constexpr double leastGainAfterRelu = 3;
    if (std::ranges::min(profile.whole.min) >= 0)
        costs.front() /= leastGainAfterRelu;
    return alphas[static_cast<size_t>(std::ranges::min_element(costs) - costs.begin())];
}

} // namespace

Factors smoothingFactors(const Scan& scan, const ChannelProfile& profile, const WeightProfile& weights,
                         const SmoothingGoal& goal)
{
    const Smoothing smoothing = goal.recipe.smoothing;
    if (!smoothing.isOn() || leastPeakOf(profile.whole, 1) == 0)
        return {};
    const Alpha alpha =
        smoothing.mode == Smoothing::Fixed ? smoothing.alpha : bestAlpha(scan, profile, weights, goal);
    if (!alpha)
        return {};
    return {std::make_shared<const std::vector<float>>(
                factorsFor(profile.whole, floorQuantileOf(profile), weights, alpha)),
            alpha, profile.axis};
}

} // namespace calibscope
