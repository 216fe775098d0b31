#include "core/summary/error_shares.h"

#include "core/summary/channel_walk.h"

#include <cmath>
#include <numeric>

namespace calibscope {

namespace {

class ShareCounter : public SlabConsumer {
public:
    ShareCounter(const LayerInfo& layer, const Regions& regions, std::span<const Quantizer> quantizers,
                 bool weighted, ErrorShares& common)
        : m_layer(layer), m_regions(regions), m_quantizers(quantizers), m_weighted(weighted), m_common(common)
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
        m_regions.forEachRun(slab, [&](size_t region, std::span<const float> values) {
            for (const float value : values) {
                const double weight = m_weighted ? importance[m_errors.size()] : 1;
                m_errors.push_back(std::isfinite(value) ? weight * m_quantizers[region].squaredError(value) : 0);
            }
        });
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
    const Regions& m_regions;
    std::span<const Quantizer> m_quantizers;
    bool m_weighted;
    ErrorShares& m_common;
    ErrorShares m_own;
    ByRole<int> m_runShifts;
    std::vector<double> m_errors;
};

} // namespace

ErrorShares measureErrorShares(const Scan& scan, const Regions& regions, std::span<const Quantizer> quantizers,
                               bool weighted)
{
    ErrorShares shares;
    runPass(scan, [&] {
        return std::make_unique<ShareCounter>(scan.values.info(), regions, quantizers, weighted, shares);
    });
    for (std::vector<double>& records : shares.values) {
        const double total = std::accumulate(records.begin(), records.end(), 0.0);
        for (double& share : records)
            share = total > 0 ? share / total : 0;
    }
    return shares;
}

} // namespace calibscope
