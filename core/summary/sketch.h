#pragma once

#include "core/summary/distribution.h"

#include <array>

namespace calibscope {

/// A layer's outline in a few hundred bytes, for table rows, the network view and the report.
struct Sketch {
    static constexpr int binsPerOctave = 4;

    Sketch() = default;
    Sketch(const Distribution& distribution, Range extent);

    Range range;
    std::array<float, 64> counts{};     ///< Of the non-zero values, in even bins over `range`.
    std::array<float, 64> magnitudes{}; ///< The same by magnitude, from the largest down.
    int topBin = 0;                     ///< `magnitudes[i]` ends at 2^((topBin - i) / binsPerOctave).
};

} // namespace calibscope
