#include "core/analysis/model_error.h"

#include <algorithm>

namespace calibscope {

ModelError& ModelError::operator+=(const ModelError& other)
{
    add(other);
    counted += other.counted;
    unknown += other.unknown;
    return *this;
}

ModelError contributionOf(const LayerResult& result, const Candidate* candidate)
{
    const NumberType type =
        candidate && candidate->imported ? candidate->quantizer.grid.type : result.unit().scheme.type;
    if (type == keptFloat || (candidate ? !candidate->scaleFrom.empty() : result.request.owner.has_value()))
        return {};
    const auto added = candidate ? candidate->addedError() : std::nullopt;
    return added ? ModelError{*added, 1, 0} : ModelError{{}, 0, 1};
}

std::optional<ModelError> modelErrorOf(const Results& results, std::string_view label)
{
    ModelError total;
    bool predicts = false;
    const bool isTried = !label.empty() && std::ranges::any_of(results, [&](const SharedResult& result) {
        return result->find(label);
    });
    for (const SharedResult& result : results) {
        predicts |= result->predicts;
        const Candidate* candidate = label.empty() ? result->chosen() : result->find(label);
        // Where there is nothing to calibrate, all methods come to the same.
        if (!candidate && isTried && !result->unit().scheme.isCalibrated())
            candidate = result->chosen();
        total += contributionOf(*result, candidate);
    }
    return predicts && total.isKnown() ? std::optional(total) : std::nullopt;
}

} // namespace calibscope
