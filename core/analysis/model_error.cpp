#include "core/analysis/model_error.h"

namespace calibscope {

std::optional<ModelError> modelErrorOf(const Results& results, std::string_view label)
{
    ModelError total;
    bool predicts = false;
    for (const SharedResult& result : results) {
        predicts |= result->predicts;
        const Candidate* candidate =
            label.empty() || (!result->unit().scheme.isCalibrated() && !result->find(label)) ? result->chosen()
                                                                                             : result->find(label);
        const NumberType type =
            candidate && candidate->imported ? candidate->quantizer.grid.type : result->unit().scheme.type;
        if (type == keptFloat || (candidate ? !candidate->scaleFrom.empty() : result->request.owner.has_value()))
            continue;
        const auto added = candidate ? candidate->addedError() : std::nullopt;
        ++(added ? total.counted : total.unknown);
        total.add(added.value_or(Prediction{}));
    }
    return predicts && (total.counted > 0 || total.unknown == 0) ? std::optional(total) : std::nullopt;
}

} // namespace calibscope
