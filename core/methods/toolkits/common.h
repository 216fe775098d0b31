#pragma once

#include "core/base/numbers.h"
#include "core/methods/method.h"

namespace calibscope::toolkits {

/// The schemes that a toolkit has.
struct Abilities {
    std::string_view name;
    bool asymmetric = false;
    bool unsignedTypes = false;
    bool powerOfTwo = false;
    bool float8 = false;
    std::vector<int> widths; ///< Empty for any.
};

/// Refuses a scheme that the toolkit lacks.
void requireScheme(const Abilities& toolkit, const Scheme& scheme);

/// Completes a method that works on one histogram. `layout` also refuses what the method cannot serve.
Method histogramMethod(Method method, LinearBins (*layout)(const MethodInput&),
                       Proposal (*choose)(const MethodInput&, const LinearHistogram&));

OptionSpec binsOption(int byDefault, int least);
OptionSpec percentileOption(const char* byDefault);

/// PyTorch's binning of the magnitudes, from zero to the largest.
LinearBins torchMagnitudes(const MethodInput& input);

/// The least magnitude, zeros included.
double leastMagnitude(const Summary& summary);

/// The first bin at which the running share reaches `share`, or the number of bins.
int cumulativeIndex(const LinearHistogram& histogram, double share);

/// A zero point as a whole number, whatever a toolkit's arithmetic has made of it.
int toZeroPoint(double value);

} // namespace calibscope::toolkits
