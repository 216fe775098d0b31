#pragma once

#include "core/tensors/dump.h"

namespace calibscope {

/// Warns of the dumps and summary files that lie in or below a folder among `inputs`, and are not among `read`.
std::vector<Warning> filesPassedOver(std::span<const Path> inputs, std::span<const DumpFile> read,
                                     const std::stop_token& stop);

} // namespace calibscope
