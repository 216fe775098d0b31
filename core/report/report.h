#pragma once

#include "core/project/overview.h"

namespace calibscope {

/// One HTML page of choices, findings and plots, which loads nothing else and runs no script. The results must
/// come from an analysis with `diagnose` set.
std::string writeReport(const Source& source, const Plan& plan, const Results& results, const Source* heldOut);

} // namespace calibscope
