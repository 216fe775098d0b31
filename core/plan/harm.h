#pragma once

#include "core/quant/quantizer.h"

namespace calibscope {

/// A layer's entry in a sensitivity file. One of release 0.1 has only the error.
struct Harm {
    double error = 0;                   ///< Of the model's output.
    std::optional<Scheme> measuredWith; ///< Its type, symmetry and granularity count.
    std::optional<Quantizer> measuredAt;
    bool smoothed = false;

    /// Whether the measurement still describes a layer with that scheme.
    bool holdsFor(const Scheme& scheme) const
    {
        return !measuredWith || (measuredWith->type == scheme.type &&
                                 (measuredWith->symmetric == scheme.symmetric || !scheme.type.isInteger()) &&
                                 measuredWith->granularity == scheme.granularity);
    }

    bool operator==(const Harm&) const = default;
};

} // namespace calibscope
