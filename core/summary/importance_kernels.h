#pragma once

#include "core/summary/importance.h"

#include <span>

namespace calibscope::kernels {

/// A part of an `ImportanceBin`'s sums. Limb n counts in units of 2^(n * limbStep).
struct Limb {
    uint64_t weight = 0;
    uint64_t moment = 0;
};

constexpr size_t limbsPerBin = 4;
constexpr size_t limbStep = ImportanceBin::octaves / limbsPerBin;

/// Adds each finite value's term to `table`, which has limb 0 of all keys of both signs, then limb 1 and so on.
/// At most `slabCapacity` values.
void sumImportance(std::span<const float> values, std::span<const float> importance, Limb* table,
                   ImportanceCounts& counts);

} // namespace calibscope::kernels
