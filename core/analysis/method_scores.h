#pragma once

#include "core/analysis/result.h"

namespace calibscope {

/// How a method fares over the network.
struct MethodScore {
    /// Closer than this, the estimates cannot tell two methods apart.
    static constexpr double tieDb = 0.1;

    std::string label;
    size_t served = 0;
    size_t best = 0; ///< Layers in which it alone has the highest SQNR.
    size_t tied = 0; ///< Layers in which it shares that with others.
    std::optional<double> medianSqnrDb;
    std::optional<double> worstSqnrDb;
};

std::vector<MethodScore> scoreMethods(std::span<const std::string> labels, const Results& results);

} // namespace calibscope
