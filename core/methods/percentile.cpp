#include "core/methods/own.h"

#include <fmt/core.h>

#include <array>

namespace calibscope {

Range percentileRange(const MethodInput& input, double percent)
{
    const Distribution& distribution = input.distribution;
    const double valuesCut = (1 - percent / 100) * (distribution.count() - 1);
    // Too few values to cut off a whole one are all kept.
    const auto rank = [](double cut) { return cut < 0.999 ? 0 : cut; };
    const std::array tails{&distribution.negative, &distribution.positive};
    if (input.scheme.symmetric)
        return cutRange(minmaxRange(input), magnitudeAtRank(tails, rank(valuesCut)));
    return {0 - magnitudeAtRank(std::span(tails).first(1), rank(valuesCut / 2)),
            magnitudeAtRank(std::span(tails).last(1), rank(valuesCut / 2))};
}

Method percentileMethod()
{
    return {.id = "percentile",
            .description = "Clips a fixed share of the values, however far out they lie.",
            .options = {{"percentile", OptionSpec::Number, fmt::format("{}", defaultPercentile), 0, 100,
                         "The share kept, in percent"}},
            .choose = [](const MethodInput& input) {
                return proposeOrFallBack(percentileRange(input, input.options.number("percentile")), input);
            }};
}

} // namespace calibscope
