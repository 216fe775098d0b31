#pragma once

#include "core/quant/recipe.h"
#include "core/quant/scheme.h"

namespace calibscope {

/// What a layer gets when 8 bits are not enough.
struct Fallback {
    std::string_view costOf16Bits; ///< A clause. Empty if nothing is known against them.
    bool toFloat = false;          ///< In place of 16 bits.

    bool operator==(const Fallback&) const = default;
};

/// A deployment toolkit: the choices that it starts from, and what its kernels need.
struct Target {
    std::string_view id;
    std::string_view title;
    Scheme scheme;
    Placement placement = Placement::All;
    Recipe recipe;
    std::string_view method; ///< Empty to leave the method alone. With importance, output-mse takes its place.

    bool hasKnownKernels = false; ///< So a model is quantized for it with compute placement.
    /// These two hold under compute placement. The cost of 16 bits holds under any.
    bool placesOutputs = true;
    Fallback fallback;
};

std::span<const Target> targets();
/// Throws UsageError.
const Target& findTarget(std::string_view id);

} // namespace calibscope
