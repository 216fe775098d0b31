#pragma once

#include "core/tensors/assembly.h"

namespace calibscope {

/// Joins each draft's parts into one tensor, and finds its samples and channels.
std::vector<Layer> shapeLayers(std::vector<LayerDraft> drafts, const ReadOptions& options);

} // namespace calibscope
