#include "core/summary/exact_metrics.h"

#include "core/summary/masks.h"
#include "core/summary/padded_rows.h"
#include "core/summary/row_pass.h"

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
    long double weightedClipping = 0;
    long double weightedRounding = 0;
    ImportanceCounts importance;

    /// From sums over `count` values, with the weighted ones in place of a prediction.
    static Totals of(const Metrics& sums, uint64_t count, ImportanceCounts importance)
    {
        const Prediction weighted = sums.predicted.value_or(Prediction{});
        return {sums.signal, sums.clippingMse,  sums.roundingMse,  static_cast<uint64_t>(sums.clipped),
                count,       weighted.clipping, weighted.rounding, importance};
    }

    void add(const Totals& other)
    {
        signal += other.signal;
        clipping += other.clipping;
        rounding += other.rounding;
        clipped += other.clipped;
        count += other.count;
        weightedClipping += other.weightedClipping;
        weightedRounding += other.weightedRounding;
        importance.covered += other.importance.covered;
        importance.invalid += other.importance.invalid;
    }
};

/// `importance` may be empty.
Totals measureRun(std::span<const float> values, std::span<const float> importance, const Quantizer& quantizer)
{
    const Range unclipped = quantizer.unclipped();
    Metrics sums;
    Prediction& weighted = sums.predicted.emplace();
    uint64_t count = 0;
    uint64_t invalid = 0;
    for (size_t i = 0; i < values.size(); ++i) {
        const float value = values[i];
        if (!std::isfinite(value))
            continue;
        const double squared = quantizer.squaredError(value);
        const bool clipped = value < unclipped.min || value > unclipped.max;
        (clipped ? sums.clippingMse : sums.roundingMse) += squared;
        sums.clipped += clipped ? 1 : 0;
        sums.signal += static_cast<double>(value) * value;
        ++count;
        if (!importance.empty()) {
            (clipped ? weighted.clipping : weighted.rounding) += importance[i] * squared;
            invalid += importance[i] >= 0 && std::isfinite(importance[i]) ? 0 : 1;
        }
    }
    return Totals::of(sums, count, {importance.empty() ? 0 : count, invalid});
}

/// Keeps a total for each of several ways to quantize.
class Measurer : public SlabConsumer {
public:
    explicit Measurer(std::span<Totals> common) : m_common(common), m_own(common.size()) {}

    void finish() override
    {
        for (size_t i = 0; i < m_own.size(); ++i)
            m_common[i].add(m_own[i]);
    }

protected:
    void addTo(size_t way, const Totals& totals) { m_own[way].add(totals); }

private:
    std::span<Totals> m_common;
    std::vector<Totals> m_own;
};

class StaticMeasurer : public Measurer {
public:
    StaticMeasurer(const Regions& regions, std::span<const std::vector<Quantizer>> sets, std::span<Totals> common)
        : Measurer(common), m_regions(regions), m_sets(sets)
    {}

    void add(const Slab& slab) override
    {
        const std::span<const float> all = slab.importance ? slab.importance() : std::span<const float>();
        m_regions.forEachRun(slab, [&](size_t region, std::span<const float> values) {
            const auto importance =
                all.empty() ? all : all.subspan(static_cast<size_t>(values.data() - slab.values.data()));
            for (size_t set = 0; set < m_sets.size(); ++set)
                addTo(set, measureRun(values, importance, m_sets[set][region]));
        });
    }

private:
    const Regions& m_regions;
    std::span<const std::vector<Quantizer>> m_sets;
};

class DynamicMeasurer : public Measurer {
public:
    DynamicMeasurer(std::span<const DynamicQuantizer> quantizers, const Selection& selection,
                    std::span<Totals> common)
        : Measurer(common), m_quantizers(quantizers), m_selection(selection)
    {}

    void add(const Slab& slab) override
    {
        m_rows.assign(slab.values, slab.importance ? slab.importance() : std::span<const float>(),
                      slab.row.length);
        if (m_selection.ignoreMasks && !slab.integers)
            m_rows.leaveOut(m_selection.ignoreUncertainMasks ? mayBeMask : isCertainMask);
        for (size_t i = 0; i < m_quantizers.size(); ++i)
            addTo(i, Totals::of(m_rows.measure(m_quantizers[i]), m_rows.finiteCount(), m_rows.importanceCounts()));
    }

private:
    std::span<const DynamicQuantizer> m_quantizers;
    const Selection& m_selection;
    PaddedRows m_rows;
};

std::vector<Metrics> meansOf(std::span<const Totals> totals)
{
    std::vector<Metrics> metrics;
    metrics.reserve(totals.size());
    for (const Totals& total : totals) {
        const Metrics sums{static_cast<double>(total.signal), static_cast<double>(total.clipping),
                           static_cast<double>(total.rounding), static_cast<double>(total.clipped), true};
        metrics.push_back(sums.dividedBy(static_cast<double>(total.count)));
        if (const auto covered = static_cast<long double>(total.importance.covered); total.importance.isUsable())
            metrics.back().predict(static_cast<double>(total.weightedClipping / covered),
                                   static_cast<double>(total.weightedRounding / covered));
    }
    return metrics;
}

} // namespace

std::vector<Metrics> measureExactly(const Scan& scan, const Regions& regions,
                                    std::span<const std::vector<Quantizer>> sets)
{
    std::vector<Totals> totals(sets.size());
    if (!sets.empty())
        runPass(scan, [&] { return std::make_unique<StaticMeasurer>(regions, sets, totals); });
    return meansOf(totals);
}

std::vector<Metrics> measureExactly(const Scan& scan, std::span<const DynamicQuantizer> quantizers)
{
    std::vector<Totals> totals(quantizers.size());
    const Selection withMasks{scan.selection.excludedSamples, scan.selection.channel};
    if (!quantizers.empty())
        runRowPass({scan.values, withMasks, scan.pool, scan.stop, scan.valuesRead},
                   [&] { return std::make_unique<DynamicMeasurer>(quantizers, scan.selection, totals); });
    return meansOf(totals);
}

} // namespace calibscope
