#pragma once

#include "core/base/json.h"
#include "core/methods/calibrate.h"

namespace calibscope {

/// Adds the method, range, scale, zero point and metrics. With a scale for each channel or block, the first four
/// numbers are arrays.
void addCandidateNumbers(Json& object, const Candidate& candidate);

} // namespace calibscope
