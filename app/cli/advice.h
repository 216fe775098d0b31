// The flags that would take a warning's or a finding's advice, or nothing.
#pragma once

#include "core/findings/findings.h"
#include "core/tensors/dump.h"

namespace calibscope::cli {

std::string flagsFor(const Warning& warning, const ReadOptions& current);
std::string flagsFor(const Finding& finding);

} // namespace calibscope::cli
