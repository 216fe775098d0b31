#include "core/project/analysis.h"

#include "core/project/joined_source.h"
#include "core/project/reading.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace calibscope {
namespace {

class Analyzer {
public:
    explicit Analyzer(const Analysis& analysis)
        : m_analysis(analysis), m_reading(analysis.source, analysis.pool, analysis.stop)
    {
        if (analysis.heldOut)
            m_heldOutReading.emplace(*analysis.heldOut, analysis.pool, analysis.stop);
    }

    LayerDetail analyze(const LayerRequest& request)
    {
        const Dump& dump = m_analysis.source.dump();
        const LayerInfo& info = dump.layers[request.view.layer].info;
        const auto failed = [&](Failure failure) { return LayerDetail{{request, std::move(failure)}, info}; };
        try {
            LayerDetail detail = calibrateLayer(request, m_analysis.valuesRead);
            if (m_analysis.diagnose)
                diagnose(detail);
            else if (detail.distribution && !request.owner)
                detail.result.observations =
                    observeSamples({detail.info, *detail.summary, *detail.distribution, request.scheme});
            return detail;
        } catch (const Error& error) {
            return failed(error.failure());
        } catch (const std::bad_alloc&) {
            return failed(layerFailure({Cause::OverLimit, "there is not enough memory to read it."}, dump.title(),
                                       info.name));
        }
    }

private:
    LayerDetail calibrateLayer(const LayerRequest& request, std::atomic<uint64_t>* valuesRead = nullptr)
    {
        const auto reader = m_reading.open(request.view);
        const Summarized summarized = m_reading.summarize(*reader, request.view, valuesRead);
        LayerDetail detail{
            {request, {}, *summarized.summary, summarized.trailingFill}, reader->info(), summarized.summary};
        const bool quantized = request.scheme.type != keptFloat && (!request.methods.empty() || request.manual);
        if (!quantized && !m_analysis.diagnose)
            return detail;

        detail.distribution = std::make_shared<Distribution>(*detail.summary);
        std::vector<Candidate>& candidates = detail.result.candidates;
        const Scan scan = m_reading.scanOf(*reader, request.view.selection);
        if (quantized)
            request.owner ? takeOwnersCandidates(scan, detail) : addCandidates(scan, detail);
        // What a ReLU discards is no loss, so a layer that is fused into one keeps that one's figures.
        std::vector<Candidate*> measurable;
        for (Candidate& candidate : candidates) {
            if (!detail.info.fused || candidate.scaleFrom.empty())
                measurable.push_back(&candidate);
        }
        if (request.exact)
            measureCandidates(scan, measurable);
        if (m_heldOutReading)
            tryOnHeldOut(detail, measurable);
        return detail;
    }

    void takeOwnersCandidates(const Scan& scan, LayerDetail& detail)
    {
        const LayerRequest& request = detail.result.request;
        std::vector<Candidate>& candidates = detail.result.candidates;
        LayerRequest owners = request;
        owners.view = *std::exchange(owners.owner, std::nullopt);
        try {
            LayerDetail owner = calibrateLayer(owners);
            candidates = std::move(owner.result.candidates);
            if (detail.info.fused) {
                detail.surviving = owner.distribution;
                detail.result.discardedBelow = owner.summary->range().withZero().min;
            }
        } catch (const Error& error) {
            for (const std::string& label : request.methods)
                candidates.push_back({{}, label});
            if (request.manual)
                candidates.push_back({{}, std::string(manualLabel)});
            for (Candidate& candidate : candidates)
                candidate.error = fmt::format("The layer that owns its scale failed. {}", error.what());
        }
        for (Candidate& candidate : candidates) {
            candidate.scaleFrom = m_analysis.source.dump().layers[owners.view.layer].info.name;
            candidate.alone.reset();
            if (candidate.regions && !candidate.imported)
                candidate.error = "The layer that owns its scale has more than one";
            if (candidate.hasNumbers() && !detail.info.fused)
                candidate.metrics = estimateMetrics(*detail.distribution, candidate.quantizer);
            if (const Method* method = m_analysis.methods.find(methodId(candidate.label));
                method && method->isTable)
                preferOwnEntry(scan, detail, candidate);
        }
    }

    /// The ties are ONNX Runtime's, and another toolkit's file need not follow them.
    void preferOwnEntry(const Scan& scan, const LayerDetail& detail, Candidate& owners) const
    {
        const BoundMethod table = m_analysis.methods.bind(owners.label);
        Candidate own =
            calibrate(scan, *detail.summary, *detail.distribution, detail.result.request.scheme, {&table, 1})[0];
        obeyOwnScheme(detail, own);
        const bool ownersServes = owners.hasNumbers() && !owners.regions;
        if (ownersServes && (!own.hasNumbers() || own.quantizer == owners.quantizer))
            return;
        if (ownersServes)
            own.notes.push_back(fmt::format("ONNX Runtime would use the scale of {} instead.", owners.scaleFrom));
        owners = std::move(own);
    }

    static void obeyOwnScheme(const LayerDetail& detail, Candidate& candidate)
    {
        const LayerRequest& request = detail.result.request;
        if (!request.ownScheme || !candidate.imported || !candidate.hasNumbers() || candidate.regions)
            return;
        const std::string label = candidate.label;
        candidate = manualCandidate(*detail.distribution, request.scheme, candidate.range);
        candidate.label = label;
        candidate.notes.emplace_back("The file's range, in this layer's own scheme.");
    }

    const Candidate* reusable(const LayerRequest& request, const std::string& label) const
    {
        const LayerResult* previous = m_analysis.previous ? m_analysis.previous(request.view.layer) : nullptr;
        const bool holds = previous && previous->request.view == request.view &&
                           previous->request.scheme == request.scheme &&
                           previous->request.group == request.group && previous->request.owner == request.owner &&
                           previous->request.ownScheme == request.ownScheme;
        return holds ? previous->find(label) : nullptr;
    }

    void addCandidates(const Scan& scan, LayerDetail& detail)
    {
        const LayerRequest& request = detail.result.request;
        std::vector<Candidate>& candidates = detail.result.candidates;
        std::vector<BoundMethod> methods;
        std::vector<size_t> places;
        for (const std::string& label : request.methods) {
            Candidate& candidate = candidates.emplace_back();
            candidate.label = label;
            if (const Candidate* earlier = reusable(request, label)) {
                candidate = *earlier;
            } else if (!m_analysis.methods.find(methodId(label))) {
                candidate.error = fmt::format(
                    "{} is not built in, and no plugin or imported file of that name is loaded", methodId(label));
            } else {
                try {
                    methods.push_back(m_analysis.methods.bind(label));
                    places.push_back(candidates.size() - 1);
                } catch (const UsageError& error) {
                    candidate.error = error.what();
                }
            }
        }
        auto fresh = calibrate(scan, *detail.summary, *detail.distribution, request.scheme, methods);
        for (Candidate& candidate : fresh)
            obeyOwnScheme(detail, candidate);
        if (!request.group.empty() && !methods.empty())
            shareScales(detail, methods, fresh);
        for (size_t i = 0; i < places.size(); ++i)
            candidates[places[i]] = std::move(fresh[i]);
        if (request.manual)
            candidates.push_back(manualCandidate(*detail.distribution, request.scheme, *request.manual));
    }

    /// Replaces a member's own candidates by those of all members' values together, measured on this member.
    void shareScales(const LayerDetail& detail, std::span<const BoundMethod> methods, std::vector<Candidate>& own)
    {
        std::vector<Candidate> shared(own.size());
        try {
            shared = sharedCandidates(detail.result.request, methods);
        } catch (const Error& error) {
            // This member itself is sound, and can still be shown, or given a range by hand.
            for (size_t i = 0; i < shared.size(); ++i) {
                shared[i].label = methods[i].label;
                shared[i].error = fmt::format("A layer of its group failed. {}", error.what());
            }
        }
        for (size_t i = 0; i < shared.size(); ++i) {
            if (methods[i].method->isTable) {
                shared[i] = own[i];
                shared[i].notes.emplace_back("An imported scale is not shared with the rest of the group.");
                continue;
            }
            if (shared[i].hasNumbers())
                shared[i].metrics = estimateMetrics(*detail.distribution, shared[i].quantizer);
            if (own[i].hasNumbers())
                shared[i].alone = own[i].metrics;
        }
        own = std::move(shared);
    }

    /// Worked out by the first member that asks.
    std::vector<Candidate> sharedCandidates(const LayerRequest& request, std::span<const BoundMethod> methods)
    {
        std::vector<std::string> labels;
        for (const BoundMethod& method : methods)
            labels.push_back(method.label);
        SharedCandidates& shared = [&]() -> auto& {
            const std::lock_guard lock(m_mutex);
            return m_shared[{request.group.front(), labels}];
        }();
        const std::lock_guard lock(shared.mutex);
        if (!shared.candidates.empty())
            return shared.candidates;

        std::vector<std::unique_ptr<LayerValues>> readers;
        std::vector<const LayerValues*> members;
        Summary merged;
        for (const size_t member : request.group) {
            const View view{member, request.view.selection};
            members.push_back(readers.emplace_back(m_reading.open(view)).get());
            merged.merge(*m_reading.summarize(*readers.back(), view).summary);
        }
        const JoinedSource joined(members, request.view.selection);
        Scheme scheme = request.scheme;
        scheme.granularity = {};
        shared.candidates = calibrate(m_reading.scanOf(joined, {}), merged, Distribution(merged), scheme, methods);
        return shared.candidates;
    }

    void tryOnHeldOut(LayerDetail& detail, std::span<Candidate* const> candidates)
    {
        for (Candidate* candidate : candidates)
            candidate->heldOut.reset();
        const auto layer = m_analysis.heldOut->findLayer(detail.info.name);
        if (!layer)
            return;
        try {
            const View view{*layer, {.ignoreMasks = detail.result.request.view.selection.ignoreMasks}};
            const auto reader = m_heldOutReading->open(view);
            detail.heldOut = std::make_shared<Distribution>(*m_heldOutReading->summarize(*reader, view).summary);
            for (Candidate* candidate : candidates) {
                if (candidate->hasNumbers() && !candidate->regions)
                    candidate->heldOut = estimateMetrics(*detail.heldOut, candidate->quantizer);
                else if (candidate->hasNumbers())
                    candidate->heldOut =
                        measureRegionScales(m_reading.scanOf(*reader, view.selection), *candidate->regions);
            }
        } catch (const Error& error) {
            detail.result.heldOutFailure = error.what();
        }
    }

    void diagnose(LayerDetail& detail) const
    {
        LayerResult& result = detail.result;
        result.sketch = Sketch(*detail.distribution, detail.summary->range());
        // What is wrong with a scale is said of the layer that owns it.
        const bool isTied = result.request.owner && !(result.chosen() && result.chosen()->scaleFrom.empty());
        if (isTied || (result.request.scheme.type == keptFloat && detail.summary->count == detail.summary->zeros))
            return;
        const Candidate* chosen = result.chosen() && result.chosen()->hasNumbers() ? result.chosen() : nullptr;
        std::optional<Options> options;
        if (chosen && chosen->label != manualLabel)
            options = m_analysis.methods.bind(chosen->label).options;
        const Scheme scheme =
            chosen ? withType(result.request.scheme, chosen->quantizer.grid.type) : result.request.scheme;
        result.observations = observe(
            {detail.info, *detail.summary, *detail.distribution, scheme, chosen, options ? &*options : nullptr});
    }

    struct SharedCandidates {
        std::mutex mutex;
        std::vector<Candidate> candidates;
    };

    const Analysis& m_analysis;
    Reading m_reading;
    std::optional<Reading> m_heldOutReading;
    std::mutex m_mutex;
    std::map<std::pair<size_t, std::vector<std::string>>, SharedCandidates> m_shared;
};

} // namespace

LayerRequest requestFor(const Source& source, const Plan& plan, size_t layer, bool compare)
{
    const std::string& name = source.dump().layers[layer].info.name;
    const LayerPlan choices = plan.choicesFor(name);
    LayerRequest request{.view = {layer, plan.selection, choices.channelAxis},
                         .scheme = choices.scheme.value_or(plan.scheme),
                         .methods = compare ? plan.compared : std::vector<std::string>(),
                         .manual = choices.manual,
                         .chosen = plan.methodFor(name),
                         .ownScheme = choices.scheme.has_value()};
    if (request.chosen != manualLabel && std::ranges::count(request.methods, request.chosen) == 0)
        request.methods.push_back(request.chosen);
    const std::string owner = plan.ownerOf(name);
    if (owner != name)
        request.owner = View{source.findLayer(owner).value(), plan.selection, plan.choicesFor(owner).channelAxis};
    if (const LayerNames* group = plan.groupOf(owner)) {
        for (const std::string& member : *group)
            request.group.push_back(source.findLayer(member).value());
    }
    return request;
}

const Candidate* LayerResult::find(std::string_view label) const
{
    const auto found = std::ranges::find(candidates, label, &Candidate::label);
    return found != candidates.end() ? &*found : nullptr;
}

void analyze(const Analysis& analysis, std::span<const LayerRequest> requests,
             const std::function<void(LayerDetail)>& deliver)
{
    Analyzer analyzer(analysis);
    std::atomic<size_t> next = 0;
    analysis.pool.share([&] {
        for (size_t i = next++; i < requests.size(); i = next++) {
            if (analysis.stop.stop_requested())
                throw Cancelled{};
            deliver(analyzer.analyze(requests[i]));
        }
    });
}

std::vector<LayerResult> analyze(const Analysis& analysis, std::span<const LayerRequest> requests)
{
    std::vector<size_t> placeOf(analysis.source.dump().layers.size());
    for (size_t i = 0; i < requests.size(); ++i)
        placeOf[requests[i].view.layer] = i;
    std::vector<LayerResult> results(requests.size());
    analyze(analysis, requests, [&](LayerDetail detail) {
        const size_t place = placeOf[detail.result.request.view.layer];
        results[place] = withoutCurves(std::move(detail.result));
    });
    return results;
}

LayerResult withoutCurves(LayerResult result)
{
    for (Candidate& candidate : result.candidates)
        candidate.divergences = {};
    return result;
}

} // namespace calibscope
