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

double signalOf(const Distribution& data)
{
    return (data.negative.squaredDistanceAbove(0, 0) + data.positive.squaredDistanceAbove(0, 0)) / data.count();
}

/// From a little below the best to well above the worst candidate.
Range spanOf(const ErrorCurve& error, double signal, std::span<const Candidate> candidates,
             const std::function<double(const Metrics&)>& errorOf)
{
    double low = error.total.empty() ? signal : std::ranges::min(error.total);
    double high = low;
    for (const Candidate& candidate : candidates) {
        if (candidate.hasNumbers() && candidate.label != manualLabel)
            high = std::max(high, errorOf(candidate.metrics));
    }
    low = std::max(low, 1e-12 * signal) / 6;
    return {low, std::max(4 * high, 150 * low)};
}

std::vector<Curve> curvesOf(const ErrorCurve& error, const Sweep& sweep, double floor)
{
    const Theme theme = Theme::current();
    return {{QObject::tr("clipping"), QPen(theme.clipped, 1), sweep.ends, above(floor, error.clipping)},
            {QObject::tr("rounding"), QPen(blend(theme.bars, theme.accent, 0.4), 1), sweep.ends,
             above(floor, error.rounding)},
            {QObject::tr("total"), QPen(theme.ink, 1.6), sweep.ends, above(floor, error.total)}};
}

} // namespace

Range withEndAt(Range range, bool lowEnd, double x, const Scheme& scheme)
{
    const double magnitude = std::clamp<double>(std::abs(x), FLT_MIN, FLT_MAX);
    if (scheme.symmetric)
        return fitRange({-magnitude, magnitude}, scheme);
    return lowEnd ? Range{-magnitude, range.withZero().max} : Range{range.withZero().min, magnitude};
}

Sweep::Sweep(const Distribution& data, const Scheme& scheme, Range around, const Axis& x, ValueAxis kind)
{
    constexpr int points = 240;
    const bool lowLeads = data.leansNegative();
    for (int i = 0; i <= points; ++i) {
        const double value = x.valueAt(static_cast<double>(i) / points);
        const bool meaningful = value > 0 ? kind != ValueAxis::Signed || data.positive.count() > 0
                                          : value < 0 && kind == ValueAxis::Signed && data.negative.count() > 0;
        if (meaningful) {
            ends.push_back(value);
            ranges.push_back(withEndAt(around, kind == ValueAxis::Signed ? value < 0 : lowLeads, value, scheme));
        }
    }
}

ObjectivePlot errorPlot(const LayerDetail& detail, const Sweep& sweep, std::span<const Candidate> candidates)
{
    const ErrorCurve error = errorCurve(detail.judged(), detail.result.unit().scheme, sweep.ranges);
    const Range span =
        spanOf(error, signalOf(detail.judged()), candidates, [](const Metrics& metrics) { return metrics.mse(); });
    return {curvesOf(error, sweep, span.min), {Axis::Log, span, QObject::tr("squared error")}};
}

ObjectivePlot outputErrorPlot(const LayerDetail& detail, const Sweep& sweep, std::span<const Candidate> candidates)
{
    const Distribution& values = *detail.rounded;
    const Scheme& scheme = detail.result.unit().scheme;
    const ErrorCurve plain = errorCurve(values, scheme, sweep.ranges);
    ErrorCurve error = values.weighted ? errorCurve(*values.weighted, scheme, sweep.ranges) : plain;
    // Where nothing matters, the axis still needs some span.
    const double mean = std::max(detail.result.meanImportance.value_or(values.meanImportance), 1e-30);
    const double signal = signalOf(values);
    const Range squares = spanOf(error, signal, candidates, [&](const Metrics& metrics) {
        return metrics.predicted.value_or(Prediction{}).squared() / mean;
    });

    const auto percentOf = [&](double square) { return 100 * std::sqrt(mean * square); };
    for (std::vector<double>* part : {&error.clipping, &error.rounding, &error.total})
        std::ranges::transform(*part, part->begin(), percentOf);
    // The root halves the span, and a drag would soon leave it.
    const Range span{percentOf(squares.min), std::max(percentOf(squares.max), 60 * percentOf(squares.min))};
    ObjectivePlot plot{curvesOf(error, sweep, span.min), {Axis::Log, span, QObject::tr("output error, %")}};

    Curve doubtful = plot.curves.back();
    doubtful.name = QObject::tr("unreliable: heavy clipping");
    doubtful.pen.setStyle(Qt::DotLine);
    for (size_t i = 0; i < plain.clipping.size(); ++i) {
        if (isHeavyClipping(plain.clipping[i], signal))
            plot.curves.back().y[i] = gap;
    }
    plot.curves.push_back(std::move(doubtful));
    return plot;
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
