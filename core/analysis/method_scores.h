#pragma once

#include "core/analysis/model_error.h"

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
    std::optional<ModelError> predicted; ///< If every layer took it. Empty also if it fails where others predict.
};

/// There is at least one value.
double medianOfSorted(std::span<const double> values);

std::vector<MethodScore> scoreMethods(std::span<const std::string> labels, const Results& results);

} // namespace calibscope
