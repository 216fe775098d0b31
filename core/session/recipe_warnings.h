#pragma once

#include "core/session/session.h"

namespace calibscope {

/// Where placement, smoothing, weights or bias correction were asked for and do not take effect.
std::vector<Warning> recipeWarnings(const Session& session, const Results& results);

} // namespace calibscope
