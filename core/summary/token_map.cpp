#include "core/summary/token_map.h"

#include "core/summary/channel_walk.h"

#include <cfloat>
#include <cmath>

namespace calibscope {
namespace {

class Mapper : public SlabConsumer {
public:
    Mapper(const LayerInfo& layer, TokenMap& common)
        : m_tokenAxis(*layer.axes[AxisRole::Token]),
          m_channelAxis(*layer.axes[AxisRole::Channel]),
          m_common(common),
          m_peaks(common.tokens.size() * common.channels.size(), TokenMap::noValue),
          m_counts(common.tokens.size())
    {}

    void add(const Slab& slab) override
    {
        const size_t run = slab.box.stride(m_tokenAxis);
        const int shift = m_common.channels.runShift;
        for (size_t begin = 0; begin < slab.values.size(); begin += run) {
            const uint64_t record = slab.box.coordinate(m_tokenAxis, begin) >> m_common.tokens.runShift;
            float* row = &m_peaks[record * m_common.channels.size()];
            uint64_t finite = 0;
            forEachPlace(slab.box, m_channelAxis, begin, begin + run, [&](size_t channel, size_t place) {
                const float magnitude = std::abs(slab.values[place]);
                float& peak = row[channel >> shift];
                peak = magnitude > peak && magnitude <= FLT_MAX ? magnitude : peak;
                finite += magnitude <= FLT_MAX ? 1 : 0;
            });
            m_counts[record] += finite;
        }
    }

    void finish() override
    {
        std::ranges::transform(m_common.peaks, m_peaks, m_common.peaks.begin(), std::ranges::max);
        std::ranges::transform(m_common.counts, m_counts, m_common.counts.begin(), std::plus());
    }

private:
    size_t m_tokenAxis;
    size_t m_channelAxis;
    TokenMap& m_common;
    std::vector<float> m_peaks;
    std::vector<uint64_t> m_counts;
};

} // namespace

float TokenMap::quantile(double share) const
{
    std::vector<float> sample;
    // A step without a factor in common with the usual widths visits all channels.
    const size_t step = peaks.size() > (1U << 18) ? 61 : 1;
    for (size_t i = 0; i < peaks.size(); i += step) {
        if (peaks[i] > 0)
            sample.push_back(peaks[i]);
    }
    if (sample.empty())
        return 0;
    const auto place = sample.begin() + static_cast<ptrdiff_t>(share * static_cast<double>(sample.size() - 1));
    std::ranges::nth_element(sample, place);
    return *place;
}

std::vector<TokenMap::Spot> TokenMap::spots(float least) const
{
    std::vector<Spot> found(channels.size(), {0, 0, noValue});
    for (size_t row = 0; row < tokens.size(); ++row) {
        for (size_t column = 0; column < found.size(); ++column) {
            if (at(row, column) > found[column].magnitude)
                found[column] = {row << tokens.runShift, column << channels.runShift, at(row, column)};
        }
    }
    std::erase_if(found, [&](const Spot& spot) { return spot.magnitude <= 0 || spot.magnitude < least; });
    std::ranges::stable_sort(found, std::greater(), &Spot::magnitude);
    return found;
}

TokenMap mapTokens(const Scan& scan)
{
    const LayerInfo& layer = scan.values.info();
    TokenMap map{{layer.lengthOf(AxisRole::Token)}, {layer.lengthOf(AxisRole::Channel)}};
    if (map.tokens.length == 0 || map.channels.length == 0 ||
        layer.axes[AxisRole::Token] == layer.axes[AxisRole::Channel])
        return {};
    while (map.tokens.size() > TokenMap::mostCells / map.channels.size())
        ++(map.tokens.size() > map.channels.size() ? map.tokens : map.channels).runShift;
    map.peaks.assign(map.tokens.size() * map.channels.size(), TokenMap::noValue);
    map.counts.resize(map.tokens.size());
    runPass(scan, [&] { return std::make_unique<Mapper>(layer, map); });
    return map;
}

} // namespace calibscope
