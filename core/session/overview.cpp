#include "core/session/overview.h"

#include "core/session/warnings.h"

#include <fmt/core.h>

#include <algorithm>

namespace calibscope {
namespace {

std::optional<std::string> whyNoScale(const LayerResult& result)
{
    if (result.failure)
        return result.failure->message;
    const Candidate* chosen = result.chosen();
    if (result.exportedScheme().type == keptFloat || chosen->isExportable() ||
        std::ranges::count(result.observations, "dead_layer", &Observation::code) > 0)
        return std::nullopt;
    return chosen->whyNotExportable();
}

Indexed<LayerId, Severity> marksOf(std::span<const Finding> findings, size_t layerCount)
{
    Indexed<LayerId, Severity> marks(layerCount, Severity::Hint);
    for (const Finding& finding : findings) {
        for (const Sighting& sighting : finding.sightings)
            marks[sighting.layer] = std::max(marks[sighting.layer], sighting.observation.severity);
    }
    return marks;
}

std::vector<Finding> findingsOf(const Session& session, const Results& results, double leastNotable)
{
    std::vector<Sighting> sightings;
    std::vector<MeasuredLayer> measured;
    for (const SharedResult& result : results) {
        const std::string& name = session.graph().nameOf(result->layer());
        for (const Observation& observation : result->observations)
            sightings.push_back({result->layer(), name, observation});
        if (const auto reason = result->request.diagnose ? whyNoScale(*result) : std::nullopt)
            sightings.push_back({result->layer(), name, noScale(*reason)});
        if (result->request.owner || !result->request.diagnose)
            continue;
        const auto harm = harmOf(session, result->layer(), result.get());
        const auto predicted = result->addedError();
        if (harm && !harm->outdated)
            measured.push_back({result->layer(), name, result->exportedScheme(), harm->error});
        else if (predicted && !harm)
            measured.push_back({result->layer(), name, result->exportedScheme(), predicted->error(), true});
    }
    findHarmfulLayers(measured, session.plan().fallback(), sightings);

    Indexed<LayerId, const LayerResult*> byLayer(session.dump().layers.size());
    for (const SharedResult& result : results)
        byLayer[result->layer()] = result.get();
    for (Sighting& sighting : sightings)
        sighting.predicted = byLayer[sighting.layer]->addedError();
    if (const Trace* trace = session.attachments().trace();
        trace && !results.empty() && results[0]->request.diagnose)
        findInTrace(*trace, sightings);
    return conclude(std::move(sightings), leastNotable);
}

/// In type, symmetry and granularity.
bool hasScheme(const Session& session, LayerId layer, const LayerResult* result, const Scheme& measured)
{
    Scheme now = result ? result->exportedScheme() : session.units().schemeOf(layer);
    // An imported zero point of 0 may belong to either kind of scheme.
    if (now.symmetric && (result ? result->unit() : session.units().unitOf(layer)).choice.file())
        now.symmetric = measured.symmetric;
    const Shape& shape = session.dump().infoOf(layer).shape;
    if (const auto then = measured.granularity.axis, axis = now.granularity.axis;
        then && axis && resolveAxis(*then, shape) == resolveAxis(*axis, shape))
        now.granularity.axis = then;
    return now.type == measured.type && (now.symmetric == measured.symmetric || !now.type.isInteger()) &&
           now.granularity == measured.granularity;
}

} // namespace

Overview overviewOf(const Session& session, const Results& results)
{
    const std::optional<ModelError> predicted = modelErrorOf(results);
    Overview overview{.findings = findingsOf(session, results, predicted ? predicted->leastNotable() : 0),
                      .warnings = warningsOf(session, results),
                      .scores = scoreMethods(session.plan().compared, results),
                      .predicted = predicted};
    overview.marks = marksOf(overview.findings, results.empty() ? 0 : session.dump().layers.size());
    for (const SharedResult& result : results) {
        overview.values += result->statistics.count;
        if (result->failure)
            overview.failures.emplace_back(session.graph().nameOf(result->layer()), *result->failure);
    }
    return overview;
}

std::optional<QuotedHarm> harmOf(const Session& session, LayerId layer, const LayerResult* result)
{
    const Sensitivity& sensitivity = session.attachments().sensitivity();
    const auto found = sensitivity.find(session.graph().nameOf(layer));
    if (found == sensitivity.end())
        return std::nullopt;
    const Harm& harm = found->second;
    const bool smoothedAlike =
        !result || result->exportedScheme().type == keptFloat || bool(result->factors) == harm.smoothed;
    const bool schemeChanged = harm.measuredWith && !hasScheme(session, layer, result, *harm.measuredWith);
    return QuotedHarm{harm, schemeChanged || !smoothedAlike, schemeChanged};
}

std::string whyOutdated(const QuotedHarm& harm, const LayerResult& result)
{
    if (harm.schemeChanged)
        return fmt::format("was measured as {} and is now {}", describe(*harm.measuredWith),
                           describe(result.exportedScheme()));
    return harm.smoothed ? "was measured with smoothing and now has none"
                         : "was measured without smoothing and is now smoothed";
}

} // namespace calibscope
