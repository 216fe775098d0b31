#pragma once

#include "core/analysis/model_error.h"
#include "core/base/json.h"

namespace calibscope {

/// Adds the method, range, scale, zero point and metrics. With a scale for each channel or block, the first four
/// numbers are arrays.
void addCandidateNumbers(Json& object, const Candidate& candidate);

/// Adds "predicted_error", and what must be known to read it. Nothing if it is empty.
void addPrediction(Json& object, const std::optional<Prediction>& predicted);
void addModelError(Json& object, const std::optional<ModelError>& predicted);

/// "sqnr_db", "mse" and "clipped".
void addMetrics(Json& object, const Metrics& metrics);

} // namespace calibscope
