#pragma once

#include "core/analysis/analysis.h"

namespace calibscope {

/// Writes these slices as one summary file, in flat memory. Returns a result without candidates for
/// each. A layer that fails is recorded as failed; if all do, nothing is written. Throws Error and Cancelled.
Results saveSummary(const Activations& activations, std::span<const LayerSlice> slices, const Path& path,
                    const Job& job);

} // namespace calibscope
