#pragma once

#include "core/session/session.h"

namespace calibscope {

/// Where the plan asks for placement, smoothing, weights or bias correction that cannot apply.
std::vector<Warning> recipeWarnings(const Session& session);

} // namespace calibscope
