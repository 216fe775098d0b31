#include "core/summary/smoothed_values.h"

#include "core/base/error.h"
#include "core/summary/channel_walk.h"

#include <fmt/core.h>

#include <cfloat>
#include <cmath>

namespace calibscope {

SmoothedValues::SmoothedValues(std::shared_ptr<const LayerValues> values, Selection selection, Factors factors)
    : m_values(std::move(values)), m_selection(std::move(selection)), m_factors(std::move(factors))
{
    const LayerInfo& layer = m_values->info();
    const size_t count = m_factors.values().size();
    if (m_factors.axis >= layer.shape.size() || layer.shape[m_factors.axis] != count ||
        layer.kernel.axis.value_or(m_factors.axis) != m_factors.axis)
        refuse(fmt::format("{} is {}, which does not fit {} smoothing factors along axis {}.", layer.name,
                           shapeText(layer.shape), count, m_factors.axis));
}

void SmoothedValues::read(uint64_t piece, const SlabSink& sink) const
{
    const std::span<const float> factors = m_factors.values();
    std::vector<float> divided;
    std::vector<float> importance;
    // An error of the smoothed value comes back multiplied by the factor.
    const auto weigh = [&](const Slab& slab) -> std::span<const float> {
        const std::span<const float> stored = slab.importance();
        importance.resize(stored.size());
        forEachPlace(slab.box, m_factors.axis, 0, stored.size(), [&](size_t channel, size_t place) {
            importance[place] = stored[place] * factors[channel] * factors[channel];
        });
        return importance;
    };
    const SlabSink divide = [&](const Slab& slab) {
        divided.resize(slab.values.size());
        forEachPlace(slab.box, m_factors.axis, 0, divided.size(), [&](size_t channel, size_t place) {
            const float value = slab.values[place];
            // A finite value stays finite, as it does when it is read.
            const float limit = std::max(FLT_MAX, std::abs(value));
            divided[place] = std::min(std::max(value / factors[channel], -limit), limit);
        });
        Slab smoothed{.values = divided, .box = slab.box, .blanked = slab.blanked, .row = slab.row};
        if (slab.importance)
            smoothed.importance = [&] { return weigh(slab); };
        sink(smoothed);
    };
    SelectionFilter filter(info(), m_selection);
    m_values->read(piece, [&](const Slab& slab) { filter.apply(slab, divide); });
}

} // namespace calibscope
