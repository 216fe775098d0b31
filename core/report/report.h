#pragma once

#include "core/session/precision_comparison.h"

namespace calibscope {

/// One HTML page of choices, findings and plots, which loads nothing else and runs no script. The results must
/// come from requests with `diagnose` set.
std::string writeReport(const Session& session, const Results& results,
                        const PrecisionComparison* precisions = nullptr);

} // namespace calibscope
