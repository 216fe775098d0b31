#pragma once

#include "core/tensors/assembly.h"

namespace calibscope {

/// The warnings that need no value to be read.
std::vector<Warning> layoutWarnings(const Listing& listing, std::span<const LayerDraft> drafts,
                                    const ReadOptions& options);

} // namespace calibscope
