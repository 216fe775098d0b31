// Least squared error. The search is over the scale alone: for each, one sweep of both tails gives the error of
// every zero point. It ends where clipping alone would cost more than the best so far.
#include "core/methods/own.h"
#include "core/summary/grid_error.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace calibscope {
namespace {

constexpr double coarseStep = 1.016;

double clippingError(const Tail& tail, double top)
{
    return tail.squaredDistanceAbove(top, top);
}

/// The least that the top level may be if clipping alone is not to exceed `error`.
double leastReach(const Tail& tail, double error)
{
    double low = 0;
    double high = tail.peak();
    for (int i = 0; i < 20; ++i) {
        const double middle = (low + high) / 2;
        (clippingError(tail, middle) > error ? low : high) = middle;
    }
    return low;
}

/// With few distinct values the error jumps about as levels meet and miss them, and has no smooth minimum.
bool isLumpy(const Distribution& distribution)
{
    double squares = 0;
    for (const Tail* tail : {&distribution.negative, &distribution.positive}) {
        for (const Cell& cell : tail->cells())
            squares += cell.count * cell.count;
    }
    const double nonZero = distribution.count() - distribution.zeros;
    return squares * 2000 > nonZero * nonZero;
}

class ScaleSearch {
public:
    ScaleSearch(const MethodInput& input, const Distribution& judged, double headroom)
        : m_scheme(input.scheme),
          m_growth(1 + headroom),
          m_grid(gridOf(m_scheme)),
          m_full(minmaxRange(input)),
          m_negative(judged.negative),
          m_positive(judged.positive),
          m_units(unitLevels(m_scheme.type, m_grid.steps())),
          m_negativeErrors(m_units.size()),
          m_positiveErrors(m_units.size()),
          m_noise(1e-13 * (clippingError(m_negative, 0) + clippingError(m_positive, 0)))
    {
        const Quantizer widest = quantizerFor(m_full, m_scheme);
        m_widestScale = widest.scale;
        const int below = widest.zeroPoint - m_grid.qmin;
        sweepTails(m_widestScale, below, below);
        accept(m_widestScale, errorWith(below), m_full);
    }

    double widestScale() const { return m_widestScale; }
    double leastUsefulScale() const { return m_leastUsefulScale; }
    double bestScale() const { return m_bestScale; }
    Range bestRange() const { return m_bestRange; }

    void tryScale(double scale)
    {
        if (scale >= m_widestScale || scale < m_leastUsefulScale)
            return;
        // How many steps lie below zero: any number that keeps the range within that of min-max.
        const double steps = m_grid.steps();
        double fewest = m_scheme.type.family == NumberType::Unsigned ? 0 : steps / 2;
        double most = fewest;
        if (!m_scheme.symmetric) {
            most = std::min(steps, -m_full.min / scale);
            fewest = std::clamp(steps - m_full.max / scale, 0.0, most);
        }
        const int first = m_scheme.symmetric ? -m_grid.qmin : static_cast<int>(std::rint(fewest));
        const int last = m_scheme.symmetric ? first : static_cast<int>(std::rint(most));
        sweepTails(static_cast<float>(scale), first, last);
        int below = first;
        for (int candidate = first + 1; candidate <= last; ++candidate)
            below = errorWith(candidate) < errorWith(below) ? candidate : below;

        const double error = errorWith(below);
        const double tolerance = m_noise + 1e-9 * m_bestError;
        if (error < m_bestError - tolerance || (error <= m_bestError + tolerance && scale > m_bestScale)) {
            // A hair less, so that rounding up to a power of two gives this very scale back.
            const double step = m_scheme.powerOfTwo ? scale * (1 - 1e-12) : scale;
            const double lowSteps = std::clamp<double>(below, fewest, most);
            accept(scale, error,
                   {std::max(0 - lowSteps * step, m_full.min), std::min((steps - lowSteps) * step, m_full.max)});
        }
    }

private:
    size_t levelIndex(int steps) const
    {
        return m_scheme.type.isInteger() ? static_cast<size_t>(steps) : m_units.size() - 1;
    }

    void sweepTails(double scale, int fewestBelow, int mostBelow)
    {
        sweep(m_negative, scale, fewestBelow, mostBelow, m_negativeErrors);
        sweep(m_positive, scale, m_grid.steps() - mostBelow, m_grid.steps() - fewestBelow, m_positiveErrors);
    }

    void sweep(const Tail& tail, double scale, int fewestSteps, int mostSteps, std::span<double> errors) const
    {
        errorsByLevelCount(tail, scale, m_units, errors.first(levelIndex(mostSteps) + 1));
        if (m_growth == 1)
            return;
        for (size_t level = levelIndex(fewestSteps); level <= levelIndex(mostSteps); ++level) {
            const double top = scale * m_units[level];
            errors[level] += clippingError(tail, top / m_growth) * m_growth * m_growth - clippingError(tail, top);
        }
    }

    double errorWith(int stepsBelow) const
    {
        return m_negativeErrors[levelIndex(stepsBelow)] +
               m_positiveErrors[levelIndex(m_grid.steps() - stepsBelow)];
    }

    void accept(double scale, double error, Range range)
    {
        m_bestScale = scale;
        m_bestError = std::max(error, 0.0);
        m_bestRange = range;
        const double below = leastReach(m_negative, m_bestError);
        const double above = leastReach(m_positive, m_bestError);
        const double least = !m_scheme.symmetric ? (below + above) / m_grid.steps()
                             : m_grid.qmin == 0  ? above / m_grid.qmax
                                                 : std::max(below / -m_grid.qmin, above / m_grid.qmax);
        m_leastUsefulScale = std::max({least, m_widestScale * 0x1p-20, double{FLT_MIN}});
    }

    const Scheme& m_scheme;
    double m_growth;
    Grid m_grid;
    Range m_full;
    const Tail& m_negative;
    const Tail& m_positive;
    std::vector<double> m_units;
    std::vector<double> m_negativeErrors;
    std::vector<double> m_positiveErrors;
    double m_noise;
    double m_widestScale = 0;
    double m_leastUsefulScale = 0;
    double m_bestScale = 0;
    double m_bestError = 0;
    Range m_bestRange;
};

void searchAllScales(ScaleSearch& search, const MethodInput& input)
{
    search.tryScale(exactScale(percentileRange(input, defaultPercentile), input.scheme));
    for (int i = 1; search.widestScale() / std::pow(coarseStep, i) >= search.leastUsefulScale(); ++i)
        search.tryScale(search.widestScale() / std::pow(coarseStep, i));
    if (isLumpy(input.distribution)) {
        const double peak = input.summary.range().peak();
        const double width = klBinWidth(peak);
        for (auto cut = static_cast<int>(peak / width); cut > 0; --cut)
            search.tryScale(exactScale(cutRange(minmaxRange(input), cut * width), input.scheme));
    }
    for (const double fraction : {1.0 / 4, 1.0 / 16}) {
        const double centre = search.bestScale();
        for (const int offset : {3, 2, 1, -1, -2, -3})
            search.tryScale(centre * std::pow(coarseStep, offset * fraction));
    }
}

} // namespace

Proposal proposeLeastError(const MethodInput& input, const Distribution& judged, double headroom)
{
    if (minmaxRange(input).width() == 0)
        return proposeOrFallBack({}, input);
    ScaleSearch search(input, judged, headroom);
    if (input.scheme.powerOfTwo) {
        for (int i = 1; std::ldexp(search.widestScale(), -i) >= search.leastUsefulScale(); ++i)
            search.tryScale(std::ldexp(search.widestScale(), -i));
    } else {
        searchAllScales(search, input);
    }
    return proposeOrFallBack(search.bestRange(), input);
}

Method mseMethod()
{
    return {.id = "mse",
            .description = "The range with the least squared error, clipping and rounding together. The default.",
            .choose = [](const MethodInput& input) { return proposeLeastError(input, input.distribution); }};
}

} // namespace calibscope
