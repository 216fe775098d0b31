#pragma once

#include "core/tensors/dump.h"

namespace calibscope {

constexpr std::string_view ranksMissingCode = "ranks_missing";

/// Whether these files together are one whole capture: finished, of one run, and with all its ranks.
std::vector<Warning> captureWarnings(std::span<const CaptureMark> marks);

/// These depend on which files are opened together, so a summary stores the marks in their place.
bool isCaptureWarning(const Warning& warning);

} // namespace calibscope
