// The predicted error of the whole model: the root of the sum of its layers' squares.
#pragma once

#include "core/analysis/result.h"

namespace calibscope {

struct ModelError : Prediction {
    size_t counted = 0; ///< The quantized layers that add to it.
    size_t unknown = 0; ///< Those without a prediction, which would add more.

    /// All layers with a smaller squared error make up less than a tenth of the model's.
    double leastNotable() const { return counted > 0 ? squared() / 10 / static_cast<double>(counted) : 0; }
    /// False if layers are quantized and none has a prediction.
    bool isKnown() const { return counted > 0 || unknown == 0; }
    ModelError& operator+=(const ModelError& other);
};

/// What one layer adds under that candidate, which may be null.
ModelError contributionOf(const LayerResult& result, const Candidate* candidate);

/// Under each layer's choice or, with a label, under that candidate. Empty if nothing is known.
std::optional<ModelError> modelErrorOf(const Results& results, std::string_view label = {});

} // namespace calibscope
