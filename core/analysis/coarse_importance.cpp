#include "core/analysis/coarse_importance.h"

#include <numeric>

namespace calibscope {

namespace {

/// The layer's own mean squared error when the harm was measured. 0 if that cannot be known.
double mseWhenMeasured(const SliceReader& reader, const OpenSlice& open, const Harm& harm)
{
    const Scheme scheme = harm.measuredWith.value_or(Scheme{});
    if (harm.smoothed != bool(open.factors) || !scheme.hasOneScale() || scheme.type == keptFloat)
        return 0;
    if (harm.measuredAt)
        return estimateMetrics(*open.distribution, *harm.measuredAt).mse();

    // The file does not give its scales, so they are taken to be the default method's.
    static const MethodRegistry methods;
    const std::array method{methods.bind(defaultMethodFor(scheme))};
    return calibrate(reader.scanOf(open), *open.summary, *open.distribution, scheme, method)[0].metrics.mse();
}

} // namespace

std::optional<double> coarseImportanceOf(const SliceReader& reader, const OpenSlice& open,
                                         const std::optional<Harm>& harm)
{
    if (open.distribution->weighted)
        return std::nullopt;
    if (const double mse = harm ? mseWhenMeasured(reader, open, *harm) : 0; mse > 0)
        return harm->error * harm->error / mse;

    const std::optional<double> stored = open.info().meanImportance;
    const std::span<const float> factors = open.factors.values();
    if (!stored || factors.empty())
        return stored;
    return *stored * std::inner_product(factors.begin(), factors.end(), factors.begin(), 0.0) /
           static_cast<double>(factors.size());
}

} // namespace calibscope
