#include "core/summary/linear_bins.h"

#include <cmath>
#include <numeric>

namespace calibscope {
namespace {

template <typename Real>
std::vector<double> evenEdges(Real low, Real high, int count)
{
    const Real step = (high - low) / static_cast<Real>(count);
    std::vector<double> edges(static_cast<size_t>(count) + 1, high);
    for (size_t j = 0; j + 1 < edges.size(); ++j)
        edges[j] = static_cast<Real>(j) * step + low;
    return edges;
}

/// Also catches the NaN and infinity that come of ranges near float32's limit.
template <typename Real>
size_t binAt(Real position, size_t last)
{
    return position < static_cast<Real>(last) ? static_cast<size_t>(position > 0 ? position : 0) : last;
}

} // namespace

std::vector<double> LinearBins::edges() const
{
    const double margin = low == high && rule != Torch ? 0.5 : 0;
    if (rule == Numpy64)
        return evenEdges(low - margin, high + margin, count);
    return evenEdges(static_cast<float>(low - margin), static_cast<float>(high + margin), count);
}

LinearHistogram::LinearHistogram(const LinearBins& layout)
    : bins(layout), edges(layout.edges()), counts(static_cast<size_t>(layout.count))
{}

void LinearHistogram::add(std::span<const float> values)
{
    const size_t last = counts.size() - 1;
    const auto addEach = [&](auto binOf) {
        for (const float value : values) {
            if (std::isfinite(value))
                ++counts[binOf(bins.magnitudes ? std::abs(value) : value)];
        }
    };
    if (bins.rule == LinearBins::Torch) {
        const float margin = bins.low == bins.high ? 1 : 0;
        const float low = static_cast<float>(bins.low) - margin;
        const float width = static_cast<float>(bins.high) + margin - low;
        const auto count = static_cast<float>(bins.count);
        return addEach([=](float value) { return binAt((value - low) * count / width, last); });
    }
    const double binsPerUnit = bins.count / (edges.back() - edges.front());
    addEach([&](float value) {
        size_t bin = binAt((value - edges.front()) * binsPerUnit, last);
        if (bin > 0 && value < edges[bin])
            --bin;
        else if (bin < last && value >= edges[bin + 1])
            ++bin;
        return bin;
    });
}

uint64_t LinearHistogram::total() const
{
    return std::accumulate(counts.begin(), counts.end(), uint64_t{0});
}

} // namespace calibscope
