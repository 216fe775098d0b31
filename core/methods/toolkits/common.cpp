#include "core/methods/toolkits/common.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace calibscope::toolkits {

void requireScheme(const Abilities& toolkit, const Scheme& scheme)
{
    const auto lacks = [&](std::string_view what) { refuse(fmt::format("{} has no {}", toolkit.name, what)); };
    if (!scheme.type.isInteger() && !toolkit.float8)
        lacks("float8 mode");
    if (!scheme.symmetric && !toolkit.asymmetric)
        lacks("asymmetric mode");
    if (scheme.type.family == NumberType::Unsigned && !toolkit.unsignedTypes)
        lacks("unsigned types");
    if (scheme.powerOfTwo && !toolkit.powerOfTwo)
        lacks("power-of-two scales");
    if (!toolkit.widths.empty() && std::ranges::count(toolkit.widths, scheme.type.bits) == 0)
        lacks(fmt::format("{}-bit type, only {} bits", scheme.type.bits, fmt::join(toolkit.widths, ", ")));
}

Method histogramMethod(Method method, LinearBins (*layout)(const MethodInput&),
                       Proposal (*choose)(const MethodInput&, const LinearHistogram&))
{
    method.request = [=](const MethodInput& input, ExactCountRequest& request) {
        request.histograms.insert(layout(input));
    };
    method.choose = [=](const MethodInput& input) {
        return choose(input, input.exactCounts.histograms.at(layout(input)));
    };
    return method;
}

OptionSpec binsOption(int byDefault, int least)
{
    return {"bins", OptionSpec::Integer,           std::to_string(byDefault), static_cast<double>(least),
            32768,  "The number of histogram bins"};
}

OptionSpec percentileOption(const char* byDefault)
{
    return {"percentile", OptionSpec::Number, byDefault, 0, 100, "The share kept, in percent"};
}

LinearBins torchMagnitudes(const MethodInput& input)
{
    return {LinearBins::Torch, true, 0, input.summary.range().peak(), input.options.integer("bins")};
}

double leastMagnitude(const Summary& summary)
{
    return summary.zeros > 0 ? 0 : summary.leastMagnitude;
}

int cumulativeIndex(const LinearHistogram& histogram, double share)
{
    // In just this order: where the share is a whole number of values, the rounding of the sum picks the bin.
    const auto total = static_cast<double>(histogram.total());
    double running = 0;
    int index = 0;
    for (const uint64_t count : histogram.counts) {
        running += static_cast<double>(count) / total;
        if (running >= share)
            break;
        ++index;
    }
    return index;
}

int toZeroPoint(double value)
{
    return std::isnan(value) ? 0 : static_cast<int>(std::clamp(value, -1e9, 1e9));
}

} // namespace calibscope::toolkits
