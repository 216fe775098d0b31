#include "core/analysis/held_out.h"

namespace calibscope {
namespace {

/// Throws Error.
std::shared_ptr<const Distribution> measure(const SliceReader& reader, const std::string& name,
                                            const LayerResult& result, std::span<Candidate* const> candidates)
{
    const auto layer = reader.activations().graph().find(name);
    if (!layer)
        return nullptr;
    const LayerSlice slice{
        *layer, {.ignoreMasks = result.request.slice.selection.ignoreMasks}, {}, result.factors};
    const OpenSlice open = reader.open(slice).withDistribution();
    for (Candidate* candidate : candidates)
        candidate->heldOut = metricsOn(reader.scanOf(open), *open.distribution, *candidate);
    return open.distribution;
}

} // namespace

std::shared_ptr<const Distribution> measureOnHeldOut(const SliceReader& heldOut, const LayerInfo& layer,
                                                     LayerResult& result)
{
    if (result.failure || (!result.request.isQuantized() && !result.request.diagnose))
        return nullptr;
    std::vector<Candidate*> onOwner;
    std::vector<Candidate*> onItself;
    for (Candidate& candidate : result.candidates) {
        if (candidate.hasNumbers())
            (isJudgedOnOwner(layer, candidate) ? onOwner : onItself).push_back(&candidate);
    }
    std::shared_ptr<const Distribution> distribution;
    try {
        distribution = measure(heldOut, layer.name, result, onItself);
        if (!onOwner.empty())
            measure(heldOut, onOwner.front()->scaleFrom, result, onOwner);
    } catch (const Error& error) {
        result.heldOutFailure = error.what();
    }
    return distribution;
}

} // namespace calibscope
