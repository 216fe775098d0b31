#include "core/summary/channel_profile.h"

#include <cfloat>
#include <cmath>

namespace calibscope {
namespace {

using Sums = std::vector<int64_t>;

/// A thread's own state, with one function that adds a slab to it and one that adds it to the total.
template <typename State, typename Add, typename Finish>
class Folder : public SlabConsumer {
public:
    Folder(State empty, const Add& add, const Finish& finish)
        : m_state(std::move(empty)), m_add(add), m_finish(finish)
    {}

    void add(const Slab& slab) override { m_add(m_state, slab); }
    void finish() override { m_finish(m_state); }

private:
    State m_state;
    const Add& m_add;
    const Finish& m_finish;
};

template <typename State, typename Add, typename Finish>
void fold(const Scan& scan, const State& empty, const Add& add, const Finish& finish)
{
    runPass(scan, [&] { return std::make_unique<Folder<State, Add, Finish>>(empty, add, finish); });
}

template <typename Add>
Sums sumUp(const Scan& scan, size_t count, const Add& add)
{
    Sums total(count);
    fold(scan, Sums(count), add,
         [&](const Sums& part) { std::ranges::transform(total, part, total.begin(), std::plus()); });
    return total;
}

bool isFinite(float value)
{
    return std::abs(value) <= FLT_MAX;
}

Halving halvingOf(const LayerInfo& layer, const Selection& selection)
{
    const auto axis = layer.axes[AxisRole::Sample];
    if (!axis)
        return {0, layer.shape[0] / 2};
    const auto& excluded = selection.excludedSamples;
    const auto absent =
        static_cast<uint64_t>(std::distance(excluded.begin(), excluded.lower_bound(layer.shape[*axis])));
    uint64_t start = (layer.shape[*axis] - absent) / 2;
    for (const uint64_t sample : excluded)
        start += sample < start ? 1 : 0;
    return {*axis, start};
}

/// The fixed-point number that stands for 1. The sum of a channel's numbers up to that size cannot overflow.
double unitFor(const ChannelRanges& ranges)
{
    return std::ldexp(1.0, std::min(46, 62 - static_cast<int>(std::bit_width(std::ranges::max(ranges.counts)))));
}

std::vector<double> inversePeaks(const ChannelRanges& ranges)
{
    std::vector<double> inverses(ranges.size());
    for (size_t channel = 0; channel < ranges.size(); ++channel)
        inverses[channel] = ranges.peak(channel) > 0 ? 1.0 / ranges.peak(channel) : 0;
    return inverses;
}

/// A share of the peak. It is held to that even if the file changed between two passes, which fails the pass.
int64_t toFixed(double share, double unit)
{
    return static_cast<int64_t>(std::clamp(share, -1.0, 1.0) * unit);
}

void findRanges(const Scan& scan, ChannelProfile& profile)
{
    using Halves = std::array<ChannelRanges, 2>;
    const auto add = [&](Halves& halves, const Slab& slab) {
        profile.halving.forEachStretch(slab.box, [&](size_t half, size_t begin, size_t end) {
            ChannelRanges& ranges = halves[half];
            forEachPlace(slab.box, profile.axis, begin, end, [&](size_t channel, size_t place) {
                const bool counts = isFinite(slab.values[place]);
                const float value = counts ? slab.values[place] : 0;
                ranges.min[channel] = std::min(ranges.min[channel], value);
                ranges.max[channel] = std::max(ranges.max[channel], value);
                ranges.counts[channel] += counts ? 1 : 0;
            });
        });
    };
    fold(scan, Halves(profile.halves), add, [&](const Halves& halves) {
        profile.halves[0].merge(halves[0]);
        profile.halves[1].merge(halves[1]);
    });
    profile.whole = profile.halves[0];
    profile.whole.merge(profile.halves[1]);
}

void findMoments(const Scan& scan, ChannelProfile& profile)
{
    const ChannelRanges& whole = profile.whole;
    const double unit = unitFor(whole);
    const std::vector<double> inverses = inversePeaks(whole);
    const Sums sums = sumUp(scan, 2 * whole.size(), [&](Sums& part, const Slab& slab) {
        forEachPlace(slab.box, profile.axis, 0, slab.values.size(), [&](size_t channel, size_t place) {
            const double share = isFinite(slab.values[place]) ? slab.values[place] * inverses[channel] : 0;
            part[2 * channel] += toFixed(share, unit);
            part[2 * channel + 1] += toFixed(share * share, unit);
        });
    });
    for (size_t channel = 0; channel < whole.size(); ++channel) {
        const double peak = whole.peak(channel);
        const double divisor = unit * static_cast<double>(std::max<uint64_t>(whole.counts[channel], 1));
        profile.means.push_back(static_cast<double>(sums[2 * channel]) / divisor * peak);
        profile.meanSquares.push_back(static_cast<double>(sums[2 * channel + 1]) / divisor * peak * peak);
    }
}

/// What none of them clips. Nearly all values lie there.
ChannelLimits narrowestOf(std::span<const ChannelLimits> limits)
{
    ChannelLimits narrowest = limits.front();
    for (const ChannelLimits& set : limits) {
        for (size_t half = 0; half < 2; ++half) {
            std::ranges::transform(narrowest[half], set[half], narrowest[half].begin(), [](Range a, Range b) {
                return Range{std::max(a.min, b.min), std::min(a.max, b.max)};
            });
        }
    }
    return narrowest;
}

} // namespace

bool ChannelRanges::isEmpty() const
{
    return std::ranges::all_of(counts, [](uint64_t count) { return count == 0; });
}

void ChannelRanges::merge(const ChannelRanges& other)
{
    for (size_t channel = 0; channel < size(); ++channel) {
        min[channel] = std::min(min[channel], other.min[channel]);
        max[channel] = std::max(max[channel], other.max[channel]);
        counts[channel] += other.counts[channel];
    }
}

size_t ChannelProfile::memoryUse() const
{
    return whole.size() * (3 * (2 * sizeof(float) + sizeof(uint64_t)) + 2 * sizeof(double));
}

ChannelProfile profileChannels(const Scan& scan)
{
    const LayerInfo& layer = scan.values.info();
    const ChannelRanges empty(layer.shape[*layer.kernel.axis]);
    ChannelProfile profile{*layer.kernel.axis, halvingOf(layer, scan.selection), {empty, empty}, empty};
    findRanges(scan, profile);
    findMoments(scan, profile);
    return profile;
}

std::vector<std::vector<double>> measureClipping(const Scan& scan, const ChannelProfile& profile,
                                                 std::span<const ChannelLimits> limits)
{
    const size_t channels = profile.whole.size();
    const double unit = unitFor(profile.whole);
    const std::vector<double> inverses = inversePeaks(profile.whole);
    const ChannelLimits narrowest = narrowestOf(limits);
    const auto placeOf = [&](size_t half, size_t channel, size_t set) {
        return (half * channels + channel) * limits.size() + set;
    };
    const auto addClipped = [&](Sums& part, size_t half, size_t channel, double value) {
        for (size_t set = 0; set < limits.size(); ++set) {
            const Range kept = limits[set][half][channel];
            const double share = (value - std::clamp(value, kept.min, kept.max)) * inverses[channel];
            part[placeOf(half, channel, set)] += toFixed(share * share, unit);
        }
    };
    const Sums sums = sumUp(scan, 2 * channels * limits.size(), [&](Sums& part, const Slab& slab) {
        profile.halving.forEachStretch(slab.box, [&](size_t half, size_t begin, size_t end) {
            const std::span<const Range> safe = narrowest[half];
            forEachPlace(slab.box, profile.axis, begin, end, [&](size_t channel, size_t place) {
                const float value = slab.values[place];
                if ((value < safe[channel].min || value > safe[channel].max) && isFinite(value))
                    addClipped(part, half, channel, value);
            });
        });
    });

    std::vector errors(limits.size(), std::vector<double>(channels));
    for (size_t half = 0; half < 2; ++half) {
        for (size_t channel = 0; channel < channels; ++channel) {
            const double peak = profile.whole.peak(channel);
            const auto count = static_cast<double>(std::max<uint64_t>(profile.halves[half].counts[channel], 1));
            for (size_t set = 0; set < limits.size(); ++set)
                errors[set][channel] +=
                    static_cast<double>(sums[placeOf(half, channel, set)]) / (2 * unit * count) * peak * peak;
        }
    }
    return errors;
}

} // namespace calibscope
