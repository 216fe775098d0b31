#include "core/analysis/analysis.h"

#include "core/analysis/evaluate.h"
#include "core/analysis/held_out.h"
#include "core/base/partition.h"

namespace calibscope {
namespace {

using Requests = std::vector<const LayerRequest*>;

std::optional<SliceReader> heldOutReader(std::span<const LayerRequest> requests, const Job& job)
{
    if (requests.empty() || !requests.front().heldOut)
        return std::nullopt;
    return SliceReader(*requests.front().heldOut, job);
}

void forEachUnit(const Dump& dump, std::span<const LayerRequest> requests, const Job& job,
                 const std::function<void(const Requests&)>& work)
{
    Requests all;
    for (const LayerRequest& request : requests) {
        all.push_back(&request);
        job.expect(dump.infoOf(request.layer()).storedValues);
    }
    const auto units = partition(all, [](const LayerRequest* request) { return request->unit.id; });
    job.pool.forEach(units.size(), job.stop, [&](size_t place) { work(units[place]); });
}

/// Held-out data is measured last, so what is remembered does not depend on it.
LayerRequest withoutHeldOut(LayerRequest request)
{
    request.heldOut = nullptr;
    return request;
}

} // namespace

void analyze(const Activations& activations, std::span<const LayerRequest> requests, const Job& job,
             const std::function<void(SharedResult)>& deliver)
{
    const Dump& dump = activations.dump();
    const SliceReader reader(activations, job);
    const auto heldOut = heldOutReader(requests, job);
    auto& memo = activations.cache().results;
    const auto finish = [&](SharedResult result) {
        if (!heldOut)
            return deliver(std::move(result));
        auto measured = std::make_shared<LayerResult>(*result);
        measured->request.heldOut = requests.front().heldOut;
        measureOnHeldOut(*heldOut, dump.infoOf(result->layer()), *measured);
        deliver(std::move(measured));
    };
    forEachUnit(dump, requests, job, [&](const Requests& unit) {
        Requests missing;
        for (const LayerRequest* request : unit) {
            if (SharedResult known = memo.find(withoutHeldOut(*request))) {
                job.count(dump.infoOf(request->layer()).storedValues);
                finish(std::move(known));
            } else {
                missing.push_back(request);
            }
        }
        if (missing.empty())
            return;
        evaluateUnit(reader, missing, [&](LayerDetail detail) {
            detail.result.request.heldOut = nullptr;
            auto result = std::make_shared<const LayerResult>(std::move(detail.result));
            memo.remember(result->request, result);
            finish(std::move(result));
        });
    });
}

Results analyze(const Activations& activations, std::span<const LayerRequest> requests, const Job& job)
{
    return analyzeAgain(activations, requests, job, {}, std::equal_to());
}

Results analyzeAgain(const Activations& activations, std::span<const LayerRequest> requests, const Job& job,
                     const Results& known,
                     const std::function<bool(const LayerRequest&, const LayerRequest&)>& serves)
{
    Indexed<LayerId, SharedResult> byLayer(activations.dump().layers.size());
    for (const SharedResult& result : known)
        byLayer[result->layer()] = result;
    std::vector<LayerRequest> missing;
    std::ranges::copy_if(requests, std::back_inserter(missing), [&](const LayerRequest& request) {
        return !byLayer[request.layer()] || !serves(byLayer[request.layer()]->request, request);
    });
    analyze(activations, missing, job, [&](const SharedResult& result) { byLayer[result->layer()] = result; });
    Results results;
    for (const LayerRequest& request : requests)
        results.push_back(byLayer[request.layer()]);
    return results;
}

void analyzeInDetail(const Activations& activations, std::span<const LayerRequest> requests, const Job& job,
                     const std::function<void(LayerDetail)>& deliver)
{
    const SliceReader reader(activations, job);
    const auto heldOut = heldOutReader(requests, job);
    forEachUnit(activations.dump(), requests, job, [&](const Requests& unit) {
        evaluateUnit(reader, unit, [&](LayerDetail detail) {
            if (heldOut)
                detail.heldOut = measureOnHeldOut(*heldOut, detail.info, detail.result);
            deliver(std::move(detail));
        });
    });
}

std::shared_ptr<const Distribution> distributionOf(const Activations& activations, const LayerSlice& slice,
                                                   const Job& job)
{
    return SliceReader(activations, job).open(slice).withDistribution().distribution;
}

ErrorShares errorSharesOf(const Activations& activations, const LayerSlice& slice, const Proposal& scales,
                          const Job& job)
{
    const SliceReader reader(activations, job);
    const OpenSlice open = reader.open(slice);
    const bool weighted = open.summary->importance.isUsable();
    if (scales.dynamic)
        return measureErrorShares(reader.scanOf(open), *scales.dynamic, weighted);
    return measureErrorShares(reader.scanOf(open), Regions(scales.granularity(), open.info().shape),
                              scales.quantizers(), weighted);
}

TokenMap tokenMapOf(const Activations& activations, const LayerSlice& slice, const Job& job)
{
    const SliceReader reader(activations, job);
    const OpenSlice open = reader.open(slice);
    return mapTokens(reader.scanOf(open));
}

} // namespace calibscope
