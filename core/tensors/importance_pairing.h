#pragma once

#include "core/tensors/assembly.h"

namespace calibscope {

constexpr const char* importanceUnusableCode = "importance_unusable";

/// Gives each part of a layer the importance dataset of the same batch. A layer gets none at all if one of them
/// does not fit, and the warnings say so.
std::vector<Warning> pairImportance(std::span<const Entry> sideEntries, Assembly& assembly,
                                    const ReadOptions& options);

} // namespace calibscope
