// The third stage: what a unit's candidates do to each of its layers.
#pragma once

#include "core/analysis/slice_reader.h"

namespace calibscope {

/// Calibrates a unit once, and evaluates it on the requested layers, on all cores. The requests differ only in
/// their layers. A layer that fails is delivered with its failure. Throws Cancelled.
void evaluateUnit(const SliceReader& reader, std::span<const LayerRequest* const> requests,
                  const std::function<void(LayerDetail)>& deliver);

} // namespace calibscope
