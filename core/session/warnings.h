#pragma once

#include "core/session/session.h"

namespace calibscope {

/// The files' own warnings, and those that the results give rise to.
std::vector<Warning> warningsOf(const Session& session, const Results& results);

} // namespace calibscope
