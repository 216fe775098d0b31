#pragma once

#include "core/quant/quantizer.h"

namespace calibscope {

/// A layer's entry in a sensitivity file. One of release 0.1 has only the error.
struct Harm {
    double error = 0;                   ///< Of the model's output.
    std::optional<Scheme> measuredWith; ///< Its type, symmetry and granularity count.
    std::optional<Quantizer> measuredAt;
    bool smoothed = false;

    bool operator==(const Harm&) const = default;
};

} // namespace calibscope
