#include "core/session/overview.h"

#include "core/session/warnings.h"

namespace calibscope {
namespace {

std::vector<Finding> findingsOf(const Session& session, const Results& results)
{
    std::vector<Sighting> sightings;
    std::vector<MeasuredLayer> measured;
    for (const SharedResult& result : results) {
        const std::string& name = session.graph().nameOf(result->layer());
        for (const Observation& observation : result->observations)
            sightings.push_back({result->layer(), name, observation});
        const auto harm = harmOf(session, result->layer(), result.get());
        if (harm && !harm->outdated && !result->request.owner && result->request.diagnose)
            measured.push_back({result->layer(), name, result->exportedScheme(), harm->error});
    }
    findHarmfulLayers(measured, session.plan().fallback(), sightings);
    return conclude(std::move(sightings));
}

} // namespace

Overview overviewOf(const Session& session, const Results& results)
{
    Overview overview{findingsOf(session, results), warningsOf(session, results),
                      scoreMethods(session.plan().compared, results)};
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
    if (!harm.measuredWith)
        return QuotedHarm{harm};
    Scheme now = result ? result->exportedScheme() : session.units().schemeOf(layer);
    // An imported zero point of 0 may belong to either kind of scheme.
    if (now.symmetric && (result ? result->unit() : session.units().unitOf(layer)).choice.file())
        now.symmetric = harm.measuredWith->symmetric;
    const Shape& shape = session.dump().infoOf(layer).shape;
    if (const auto measured = harm.measuredWith->granularity.axis, axis = now.granularity.axis;
        measured && axis && resolveAxis(*measured, shape) == resolveAxis(*axis, shape))
        now.granularity.axis = measured;
    return QuotedHarm{harm, !harm.holdsFor(now)};
}

} // namespace calibscope
