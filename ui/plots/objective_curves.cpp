#include "ui/plots/objective_curves.h"

#include "core/summary/grid_error.h"
#include "ui/common/text.h"
#include "ui/common/theme.h"

#include <algorithm>
#include <cfloat>

namespace calibscope::ui {
namespace {

constexpr double gap = std::numeric_limits<double>::quiet_NaN();

/// Zero has no place on a log axis, so such points go below its edge.
std::vector<double> above(double floor, std::vector<double> values)
{
    for (double& value : values)
        value = std::isfinite(value) ? std::max(value, floor / 10) : gap;
    return values;
}

} // namespace

Range withEndAt(Range range, bool lowEnd, double x, const Scheme& scheme)
{
    const double magnitude = std::clamp<double>(std::abs(x), FLT_MIN, FLT_MAX);
    if (scheme.symmetric)
        return fitRange({-magnitude, magnitude}, scheme);
    return lowEnd ? Range{-magnitude, range.withZero().max} : Range{range.withZero().min, magnitude};
}

ObjectivePlot errorPlot(const Distribution& data, const Scheme& scheme, Range around,
                        std::span<const Candidate> candidates, const Axis& x, ValueAxis kind)
{
    constexpr int points = 240;
    const bool lowLeads = data.leansNegative();
    std::vector<double> xs;
    std::vector<Range> ranges;
    for (int i = 0; i <= points; ++i) {
        const double value = x.valueAt(static_cast<double>(i) / points);
        const bool meaningful = value > 0 ? kind != ValueAxis::Signed || data.positive.count() > 0
                                          : value < 0 && kind == ValueAxis::Signed && data.negative.count() > 0;
        if (meaningful) {
            xs.push_back(value);
            ranges.push_back(withEndAt(around, kind == ValueAxis::Signed ? value < 0 : lowLeads, value, scheme));
        }
    }
    const ErrorCurve error = errorCurve(data, scheme, ranges);

    // From a little below the best to well above the worst candidate.
    const double signal =
        (data.negative.squaredDistanceAbove(0, 0) + data.positive.squaredDistanceAbove(0, 0)) / data.count();
    double low = error.total.empty() ? signal : std::ranges::min(error.total);
    double high = low;
    for (const Candidate& candidate : candidates) {
        if (candidate.hasNumbers() && candidate.label != manualLabel)
            high = std::max(high, candidate.metrics.mse());
    }
    low = std::max(low, 1e-12 * signal) / 6;
    high = std::max(4 * high, 150 * low);
    const Theme theme = Theme::current();
    return {
        {{QObject::tr("clipping"), QPen(theme.clipped, 1), xs, above(low, error.clipping)},
         {QObject::tr("rounding"), QPen(blend(theme.bars, theme.accent, 0.4), 1), xs, above(low, error.rounding)},
         {QObject::tr("total"), QPen(theme.ink, 1.6), xs, above(low, error.total)}},
        {Axis::Log, {low, high}, QObject::tr("squared error")}};
}

ObjectivePlot divergencePlot(std::span<const Candidate> candidates, const Distribution& data, ValueAxis kind)
{
    const double sign = kind == ValueAxis::Signed && data.leansNegative() ? -1 : 1;
    constexpr double least = 1e-7;
    Range seen{HUGE_VAL, least};
    ObjectivePlot plot;
    for (const Candidate& candidate : candidates) {
        const Divergences& tried = candidate.divergences;
        if (tried.values.empty())
            continue;
        Curve curve{shown(candidate.label), QPen(Theme::current().method(candidate.label), 1)};
        for (size_t i = 0; i < tried.values.size(); ++i) {
            if (!std::isfinite(tried.values[i]))
                continue;
            curve.x.push_back(sign * tried.thresholds[i]);
            curve.y.push_back(std::max(tried.values[i], least));
            seen = {std::min(seen.min, curve.y.back()), std::max(seen.max, curve.y.back())};
        }
        curve.dots = curve.x.size() < 50;
        plot.curves.push_back(std::move(curve));
    }
    plot.y = {Axis::Log, {std::min(seen.min, seen.max) / 2, 1.5 * seen.max}, QObject::tr("KL divergence")};
    return plot;
}

} // namespace calibscope::ui
