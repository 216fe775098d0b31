#include "core/summary/error_shares.h"

#include "core/summary/channel_walk.h"
#include "core/summary/padded_rows.h"
#include "core/summary/row_pass.h"

#include <cmath>
#include <numeric>

namespace calibscope {

namespace {

/// Appends the squared error of each of the slab's values.
using ErrorSource = std::function<void(const Slab&, std::vector<double>&)>;

class ShareCounter : public SlabConsumer {
public:
    ShareCounter(const LayerInfo& layer, ErrorSource source, bool weighted, ErrorShares& common)
        : m_layer(layer), m_source(std::move(source)), m_weighted(weighted), m_common(common)
    {
        for (const AxisRole role : axisRoles) {
            const AxisExtents records(layer.lengthOf(role));
            m_runShifts[role] = records.runShift;
            m_own[role].resize(records.size());
        }
    }

    void add(const Slab& slab) override
    {
        if (m_weighted && !slab.importance)
            return;
        const std::span<const float> importance = m_weighted ? slab.importance() : std::span<const float>();
        m_errors.clear();
        m_source(slab, m_errors);
        for (size_t i = 0; i < m_errors.size(); ++i)
            m_errors[i] = std::isfinite(slab.values[i]) ? m_errors[i] * (m_weighted ? importance[i] : 1) : 0;
        for (const AxisRole role : axisRoles) {
            if (m_own[role].empty())
                continue;
            forEachPlace(slab.box, *m_layer.axes[role], 0, m_errors.size(), [&](size_t index, size_t place) {
                m_own[role][index >> m_runShifts[role]] += m_errors[place];
            });
        }
    }

    void finish() override
    {
        for (const AxisRole role : axisRoles) {
            m_common[role].resize(m_own[role].size());
            std::ranges::transform(m_common[role], m_own[role], m_common[role].begin(), std::plus());
        }
    }

private:
    const LayerInfo& m_layer;
    ErrorSource m_source;
    bool m_weighted;
    ErrorShares& m_common;
    ErrorShares m_own;
    ByRole<int> m_runShifts;
    std::vector<double> m_errors;
};

ErrorShares measureWith(decltype(runPass) run, const Scan& scan, const ErrorSource& source, bool weighted)
{
    ErrorShares shares;
    run(scan, [&] { return std::make_unique<ShareCounter>(scan.values.info(), source, weighted, shares); });
    for (std::vector<double>& records : shares.values) {
        const double total = std::accumulate(records.begin(), records.end(), 0.0);
        for (double& share : records)
            share = total > 0 ? share / total : 0;
    }
    return shares;
}

} // namespace

ErrorShares measureErrorShares(const Scan& scan, const Regions& regions, std::span<const Quantizer> quantizers,
                               bool weighted)
{
    const auto source = [&](const Slab& slab, std::vector<double>& errors) {
        regions.forEachRun(slab, [&](size_t region, std::span<const float> values) {
            for (const float value : values)
                errors.push_back(std::isfinite(value) ? quantizers[region].squaredError(value) : 0);
        });
    };
    return measureWith(runPass, scan, source, weighted);
}

ErrorShares measureErrorShares(const Scan& scan, const DynamicQuantizer& quantizer, bool weighted)
{
    const auto source = [&, rows = PaddedRows()](const Slab& slab, std::vector<double>& errors) mutable {
        rows.assign(slab.values, {}, slab.row.length);
        rows.measure(quantizer);
        for (size_t i = 0; i < slab.values.size(); ++i) {
            const double error = static_cast<double>(slab.values[i]) - rows.roundedAt(i);
            errors.push_back(error * error);
        }
    };
    return measureWith(runRowPass, scan, source, weighted);
}

} // namespace calibscope
