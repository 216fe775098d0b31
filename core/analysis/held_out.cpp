#include "core/analysis/held_out.h"

namespace calibscope {
namespace {

/// Throws Error.
std::shared_ptr<const Distribution> measure(const SliceReader& reader, const std::string& name, bool ignoreMasks,
                                            std::span<Candidate* const> candidates)
{
    const auto layer = reader.activations().graph().find(name);
    if (!layer)
        return nullptr;
    const OpenSlice open = reader.open(LayerSlice{*layer, {.ignoreMasks = ignoreMasks}}).withDistribution();
    for (Candidate* candidate : candidates) {
        candidate->heldOut = candidate->regions ? measureRegionScales(reader.scanOf(open), *candidate->regions)
                                                : estimateMetrics(*open.distribution, candidate->quantizer);
    }
    return open.distribution;
}

} // namespace

std::shared_ptr<const Distribution> measureOnHeldOut(const SliceReader& heldOut, const LayerInfo& layer,
                                                     LayerResult& result)
{
    if (result.failure || (!result.request.isQuantized() && !result.request.diagnose))
        return nullptr;
    const bool ignoreMasks = result.request.slice.selection.ignoreMasks;
    std::vector<Candidate*> onOwner;
    std::vector<Candidate*> onItself;
    for (Candidate& candidate : result.candidates) {
        if (candidate.hasNumbers())
            (isJudgedOnOwner(layer, candidate) ? onOwner : onItself).push_back(&candidate);
    }
    std::shared_ptr<const Distribution> distribution;
    try {
        distribution = measure(heldOut, layer.name, ignoreMasks, onItself);
        if (!onOwner.empty())
            measure(heldOut, onOwner.front()->scaleFrom, ignoreMasks, onOwner);
    } catch (const Error& error) {
        result.heldOutFailure = error.what();
    }
    return distribution;
}

} // namespace calibscope
