#include "core/analysis/result.h"

#include <algorithm>

namespace calibscope {

const Candidate* LayerResult::find(std::string_view label) const
{
    const auto found = std::ranges::find(candidates, label, &Candidate::label);
    return found != candidates.end() ? &*found : nullptr;
}

Scheme LayerResult::exportedScheme() const
{
    const Candidate* candidate = chosen();
    const bool hasType = candidate && (candidate->hasNumbers() || candidate->quantizer.grid.type == keptFloat);
    return hasType ? candidate->schemeUnder(unit().scheme) : unit().scheme;
}

std::optional<Prediction> LayerResult::addedError() const
{
    if (exportedScheme().type == keptFloat)
        return predicts ? std::optional(Prediction{}) : std::nullopt;
    return chosen() ? chosen()->addedError() : std::nullopt;
}

size_t LayerResult::memoryUse() const
{
    size_t bytes = sizeof(LayerResult) + 2 * request.proposers.size() * sizeof(Proposer) + factors.memoryUse() +
                   sizeof(double) * channelMeans.size();
    for (const Candidate& candidate : candidates)
        bytes += candidate.memoryUse();
    for (const Observation& observation : observations)
        bytes += sizeof(Observation) + observation.seen.size() + observation.advice.size() +
                 sizeof(uint64_t) * observation.channels.size();
    return bytes;
}

Candidate LayerDetail::withRange(Range range) const
{
    Candidate candidate = manualCandidate(judged(), result.unit().scheme, range);
    if (!rounded || candidate.dynamic)
        return candidate;
    Metrics inOwner =
        rounded.get() == &judged() ? candidate.metrics : estimateMetrics(*rounded, candidate.quantizer);
    if (result.meanImportance)
        inOwner.predictCoarsely(*result.meanImportance);
    candidate.metrics.predicted = inOwner.predicted;
    return candidate;
}

} // namespace calibscope
