#include "core/methods/calibrate.h"

#include "core/base/numbers.h"
#include "core/methods/own.h"
#include "core/summary/exact_metrics.h"

#include <fmt/core.h>

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace calibscope {
namespace {

constexpr double heavyClipping = 0.01;

std::span<const Quantizer> quantizersOf(const Proposal& proposal)
{
    return proposal.regions ? std::span(proposal.regions->quantizers) : std::span(&proposal.quantizer, 1);
}

Granularity granularityOf(const Proposal& proposal)
{
    return proposal.regions ? proposal.regions->granularity : Granularity{};
}

ExactCountRequest requestOf(const Method& method, const MethodInput& input)
{
    ExactCountRequest request;
    if (input.summary.count == 0)
        refuse("The layer has no finite value");
    if (!input.scheme.granularity.perTensor() && !method.isCustom) {
        if (!method.fromRange)
            refuse("Only min-max methods give a scale for each channel or block");
        if (input.layer.hasGaps && !input.scheme.granularity.block.empty())
            refuse("Blocks need a tensor without gaps");
        request.regions = Regions(input.scheme.granularity, input.layer.shape);
    }
    if (method.request)
        method.request(input, request);
    return request;
}

Proposal proposePerRegion(const Method& method, const MethodInput& input)
{
    RegionScales regions{input.scheme.granularity};
    std::map<std::string, size_t> regionsByNote;
    for (const Range range : input.exactCounts.regionRanges) {
        const Proposal proposal = method.fromRange(range, input.scheme, input.options);
        regions.ranges.push_back(proposal.range);
        regions.quantizers.push_back(proposal.quantizer);
        for (const std::string& note : proposal.notes)
            ++regionsByNote[note];
    }
    const size_t count = regions.ranges.size();
    Proposal proposal = proposalFromRegions(std::move(regions));
    for (const auto& [note, affected] : regionsByNote)
        proposal.notes.push_back(
            affected == count ? note : fmt::format("For {} of {} scales: {}", affected, count, note));
    return proposal;
}

Proposal propose(const Method& method, const MethodInput& input)
{
    if (!method.fromRange)
        return method.choose(input);
    if (!input.scheme.granularity.perTensor())
        return proposePerRegion(method, input);
    return method.fromRange(input.summary.range(), input.scheme, input.options);
}

void checkQuantizers(Candidate& candidate)
{
    for (const Quantizer& quantizer : quantizersOf(candidate)) {
        const Grid& grid = quantizer.grid;
        if (grid.type == keptFloat)
            refuse("The file keeps this layer in floating point");
        requireScale(quantizer.scale);
        if (quantizer.zeroPoint < grid.qmin || quantizer.zeroPoint > grid.qmax) {
            candidate.obstacle =
                fmt::format("Its zero point {} is off the grid {}..{}", quantizer.zeroPoint, grid.qmin, grid.qmax);
        }
    }
}

void noteCircumstances(Candidate& candidate, const Method& method, const Summary& summary)
{
    if (candidate.metrics.clipped >= heavyClipping)
        candidate.notes.push_back(fmt::format("Clips {} of the values.", formatShare(candidate.metrics.clipped)));
    if (summary.nan + summary.inf > 0 && !method.source.empty() && !method.isCustom)
        candidate.notes.push_back(
            fmt::format("NaN and infinity are left out here; {} may fail on them.", method.source));
    if (summary.max > FLT_MAX || summary.min < -FLT_MAX)
        candidate.notes.emplace_back("Values beyond float32's range count as its largest.");
}

template <typename Step>
void attempt(Candidate& candidate, Step step)
{
    try {
        if (candidate.hasNumbers())
            step();
    } catch (const Error& error) {
        candidate.error = error.what();
    }
}

} // namespace

void requireScale(float scale)
{
    if (!(scale > 0) || !std::isfinite(scale))
        refuse(fmt::format("Its scale comes out as {}", scale));
}

std::vector<Candidate> calibrate(const Scan& scan, const Summary& summary, const Distribution& distribution,
                                 const Scheme& scheme, std::span<const BoundMethod> methods)
{
    ExactCounts exactCounts;
    const auto inputFor = [&](const BoundMethod& bound) {
        return MethodInput{scan.values.info(), summary,     distribution, scheme,
                           bound.options,      exactCounts, scan.stop};
    };
    std::vector<Candidate> candidates(methods.size());
    ExactCountRequest request;
    for (size_t i = 0; i < methods.size(); ++i) {
        candidates[i].label = methods[i].label;
        candidates[i].imported = methods[i].method->isTable;
        attempt(candidates[i], [&] {
            ExactCountRequest own = requestOf(*methods[i].method, inputFor(methods[i]));
            if (!own.isEmpty() && !scan.values.holdsValues())
                refuse(needsDumpText("It"));
            request.add(std::move(own));
        });
    }
    exactCounts = countExactly(scan, summary, request);

    // The Summary pools all regions, so the error of per-region scales takes a pass of its own.
    std::vector<Candidate*> unmeasured;
    for (size_t i = 0; i < methods.size(); ++i) {
        if (scan.stop.stop_requested())
            throw Cancelled{};
        Candidate& candidate = candidates[i];
        attempt(candidate, [&] {
            static_cast<Proposal&>(candidate) = propose(*methods[i].method, inputFor(methods[i]));
            checkQuantizers(candidate);
            if (candidate.regions && !scan.values.holdsValues())
                refuse(needsDumpText("It"));
            if (candidate.regions)
                unmeasured.push_back(&candidate);
            else
                candidate.metrics = estimateMetrics(distribution, candidate.quantizer);
        });
    }
    measureCandidates(scan, unmeasured);
    for (size_t i = 0; i < methods.size(); ++i)
        noteCircumstances(candidates[i], *methods[i].method, summary);
    return candidates;
}

Candidate manualCandidate(const Distribution& distribution, const Scheme& scheme, Range range)
{
    Candidate candidate{proposeRange(range, scheme), std::string(manualLabel)};
    candidate.metrics = estimateMetrics(distribution, candidate.quantizer);
    return candidate;
}

void measureCandidates(const Scan& scan, std::span<Candidate* const> candidates)
{
    const auto isPending = [](const Candidate* candidate) {
        return candidate->hasNumbers() && !candidate->metrics.exact;
    };
    for (const Candidate* first : candidates) {
        if (!isPending(first))
            continue;
        const Granularity granularity = granularityOf(*first);
        std::vector<Candidate*> alike;
        std::vector<std::vector<Quantizer>> sets;
        for (Candidate* candidate : candidates) {
            if (isPending(candidate) && granularityOf(*candidate) == granularity) {
                alike.push_back(candidate);
                sets.emplace_back(quantizersOf(*candidate).begin(), quantizersOf(*candidate).end());
            }
        }
        const auto metrics = measureExactly(scan, Regions(granularity, scan.values.info().shape), sets);
        for (size_t i = 0; i < alike.size(); ++i)
            alike[i]->metrics = metrics[i];
    }
}

Metrics measureRegionScales(const Scan& scan, const RegionScales& scales)
{
    const Regions regions(scales.granularity, scan.values.info().shape);
    if (regions.count() != scales.quantizers.size())
        refuse(fmt::format("Its shape needs {} scales, not {}", regions.count(), scales.quantizers.size()));
    return measureExactly(scan, regions, {&scales.quantizers, 1})[0];
}

} // namespace calibscope
