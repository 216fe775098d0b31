#include "core/summary/exact_metrics.h"

#include <cmath>

namespace calibscope {
namespace {

/// Wider than the results, so that the order in which threads finish does not show in them.
struct Totals {
    long double signal = 0;
    long double clipping = 0;
    long double rounding = 0;
    uint64_t clipped = 0;
    uint64_t count = 0;

    void add(const Totals& other)
    {
        signal += other.signal;
        clipping += other.clipping;
        rounding += other.rounding;
        clipped += other.clipped;
        count += other.count;
    }
};

Totals measureRun(std::span<const float> values, const Quantizer& quantizer)
{
    const Range unclipped = quantizer.unclipped();
    Metrics sums;
    uint64_t count = 0;
    for (const float value : values) {
        if (!std::isfinite(value))
            continue;
        const double error = static_cast<double>(value) - quantizer.dequantize(quantizer.quantize(value));
        const bool clipped = value < unclipped.min || value > unclipped.max;
        (clipped ? sums.clippingMse : sums.roundingMse) += error * error;
        sums.clipped += clipped ? 1 : 0;
        sums.signal += static_cast<double>(value) * value;
        ++count;
    }
    return {sums.signal, sums.clippingMse, sums.roundingMse, static_cast<uint64_t>(sums.clipped), count};
}

class Measurer : public SlabConsumer {
public:
    Measurer(const Regions& regions, std::span<const std::vector<Quantizer>> sets, std::span<Totals> common)
        : m_regions(regions), m_sets(sets), m_common(common), m_own(sets.size())
    {}

    void add(const Slab& slab) override
    {
        m_regions.forEachRun(slab, [&](size_t region, std::span<const float> values) {
            for (size_t set = 0; set < m_sets.size(); ++set)
                m_own[set].add(measureRun(values, m_sets[set][region]));
        });
    }

    void finish() override
    {
        for (size_t set = 0; set < m_sets.size(); ++set)
            m_common[set].add(m_own[set]);
    }

private:
    const Regions& m_regions;
    std::span<const std::vector<Quantizer>> m_sets;
    std::span<Totals> m_common;
    std::vector<Totals> m_own;
};

} // namespace

std::vector<Metrics> measureExactly(const Scan& scan, const Regions& regions,
                                    std::span<const std::vector<Quantizer>> sets)
{
    std::vector<Totals> totals(sets.size());
    if (!sets.empty())
        runPass(scan, [&] { return std::make_unique<Measurer>(regions, sets, totals); });
    std::vector<Metrics> metrics;
    metrics.reserve(totals.size());
    for (const Totals& total : totals) {
        const Metrics sums{static_cast<double>(total.signal), static_cast<double>(total.clipping),
                           static_cast<double>(total.rounding), static_cast<double>(total.clipped), true};
        metrics.push_back(sums.dividedBy(static_cast<double>(total.count)));
    }
    return metrics;
}

} // namespace calibscope
