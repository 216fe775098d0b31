// The squared error of a grid in time proportional to its levels, for searches and curves over many scales.
#pragma once

#include "core/summary/distribution.h"

namespace calibscope {

/// The magnitudes that a type can hold at scale 1, from 0 upward: `count` steps, or all that a float8 has.
std::vector<double> unitLevels(NumberType type, int count);

/// Sets `errors[k]` to the tail's summed squared error when it has the levels `scale * units[0..k]`.
///
/// Moving a value x from level a to the next level b changes its squared error by -2 (b - a) (x - m), where m is
/// halfway between them. So each further level takes 2 (b - a) times the tail's excess above m off the total.
void errorsByLevelCount(const Tail& tail, double scale, std::span<const double> units, std::span<double> errors);

/// Mean squared error against threshold, for the plot that shows why a method chose what it chose.
struct ErrorCurve {
    std::vector<double> clipping;
    std::vector<double> rounding;
    std::vector<double> total;
};

/// One point for each range, quantized by the scheme's rule.
ErrorCurve errorCurve(const Distribution& distribution, const Scheme& scheme, std::span<const Range> ranges);

} // namespace calibscope
