#pragma once

#include "core/analysis/slice_reader.h"

namespace calibscope {

/// One importance for all of a layer's values, from a measured harm or else from the dump's attribute. Empty if
/// there is neither, or if each value has its own. `open` has its distribution.
std::optional<double> coarseImportanceOf(const SliceReader& reader, const OpenSlice& open,
                                         const std::optional<Harm>& harm);

} // namespace calibscope
