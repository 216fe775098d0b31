#pragma once

#include "core/analysis/slice_reader.h"

namespace calibscope {

/// Measures a result's candidates on the layer of the same name in a second dump, which `heldOut` reads. It needs
/// none of the first dump's values. Returns that layer's distribution, or null if there is none to be had.
std::shared_ptr<const Distribution> measureOnHeldOut(const SliceReader& heldOut, const LayerInfo& layer,
                                                     LayerResult& result);

} // namespace calibscope
