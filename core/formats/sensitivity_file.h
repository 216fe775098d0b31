#pragma once

#include "core/plan/sensitivity.h"

namespace calibscope {

/// Throws Malformed.
Sensitivity parseSensitivity(std::string_view text);

} // namespace calibscope
