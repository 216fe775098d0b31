#include "core/summary/axis_analysis.h"

#include <Eigen/Core>

#include <algorithm>
#include <cmath>
#include <ranges>

namespace calibscope {
namespace {

using Floats = Eigen::Map<const Eigen::ArrayXf>;

void sortLargestFirst(std::vector<Peak>& peaks)
{
    std::ranges::stable_sort(peaks, std::greater(), &Peak::magnitude);
}

} // namespace

std::vector<Peak> peaksOf(const AxisExtents& extents)
{
    std::vector<Peak> peaks;
    for (size_t i = 0; i < extents.size(); ++i) {
        if (extents.hasValues(i))
            peaks.push_back({uint64_t{i} << extents.runShift, extents.range(i).withZero().peak()});
    }
    sortLargestFirst(peaks);
    return peaks;
}

std::vector<Peak> nonZeroPeaksOf(const AxisExtents& extents)
{
    std::vector<Peak> peaks = peaksOf(extents);
    std::erase_if(peaks, [](const Peak& peak) { return peak.magnitude == 0; });
    return peaks;
}

std::vector<double> settlingCurve(const AxisExtents& samples)
{
    std::vector<double> curve;
    double peak = 0;
    for (size_t i = 0; i < samples.size(); ++i) {
        if (samples.hasValues(i))
            peak = std::max(peak, samples.range(i).withZero().peak());
        curve.push_back(peak);
    }
    for (double& share : curve)
        share = peak > 0 ? share / peak : 1;
    return curve;
}

double expectedPeakOfHalf(const std::vector<Peak>& peaks)
{
    // The k-th largest is the peak if it is taken and the larger ones are not.
    double expected = peaks.back().magnitude;
    for (const Peak& peak : std::views::reverse(peaks))
        expected = (expected + peak.magnitude) / 2;
    return expected;
}

std::optional<double> perChannelGainDb(const Summary& summary, const Scheme& scheme)
{
    const double whole = fitRange(summary.range(), scheme).width();
    const auto count = static_cast<Eigen::Index>(summary.extents[AxisRole::Channel].size());
    if (count == 0 || whole == 0 || !scheme.type.isInteger())
        return std::nullopt;
    const Eigen::ArrayXd below =
        -Floats(summary.extents[AxisRole::Channel].min.data(), count).cast<double>().min(0);
    const Eigen::ArrayXd above =
        Floats(summary.extents[AxisRole::Channel].max.data(), count).cast<double>().max(0);
    Eigen::ArrayXd widths = below + above;
    if (scheme.symmetric)
        widths = scheme.type.family == NumberType::Unsigned ? above : (2 * below.max(above)).eval();
    // A channel of zeros has no error either way.
    const auto live = static_cast<double>((widths > 0).count());
    return -10 * std::log10((widths / whole).square().sum() / live);
}

std::vector<Peak> reachingBeyond(const AxisExtents& extents, Range kept)
{
    std::vector<Peak> peaks;
    for (size_t i = 0; i < extents.size(); ++i) {
        const double below = extents.min[i] < kept.min ? std::abs(extents.min[i]) : -1;
        const double above = extents.max[i] > kept.max ? std::abs(extents.max[i]) : -1;
        if (std::max(below, above) >= 0)
            peaks.push_back({uint64_t{i} << extents.runShift, std::max(below, above)});
    }
    sortLargestFirst(peaks);
    return peaks;
}

} // namespace calibscope
