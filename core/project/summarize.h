#pragma once

#include "core/project/analysis.h"

namespace calibscope {

/// Writes these views of the source as one summary file, in flat memory. Returns a result without candidates for
/// each. A layer that fails is recorded as failed; if all do, nothing is written. Throws Error and Cancelled.
std::vector<LayerResult> saveSummary(const Analysis& analysis, std::span<const View> views, const Path& path);

} // namespace calibscope
