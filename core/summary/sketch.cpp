#include "core/summary/sketch.h"

#include <cmath>

namespace calibscope {

Sketch::Sketch(const Distribution& distribution, Range extent) : range(extent.withZero())
{
    if (range.width() == 0)
        return;
    const auto edge = [&](size_t i) {
        const double share = static_cast<double>(i) / static_cast<double>(counts.size());
        return i == counts.size() ? HUGE_VAL : range.min + share * range.width();
    };
    for (size_t i = 0; i < counts.size(); ++i)
        counts[i] = static_cast<float>(distribution.nonZeroCountIn(edge(i), edge(i + 1)));

    topBin = static_cast<int>(std::floor(binsPerOctave * std::log2(range.peak()))) + 1;
    double above = 0;
    for (size_t i = 0; i < magnitudes.size(); ++i) {
        const double low = std::exp2((topBin - static_cast<double>(i) - 1) / binsPerOctave);
        const double reached = distribution.negative.countAbove(low) + distribution.positive.countAbove(low);
        magnitudes[i] = static_cast<float>(reached - above);
        above = reached;
    }
}

} // namespace calibscope
