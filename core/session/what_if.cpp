#include "core/session/what_if.h"

#include <algorithm>

namespace calibscope {

namespace {

/// Excluding a sample reads the whole dump again.
constexpr size_t mostRemedies = 8;

bool hasSameChoice(const LayerRequest& a, const LayerRequest& b)
{
    return a.slice == b.slice && a.unit == b.unit && a.owner == b.owner && a.harm == b.harm;
}

std::vector<LayerId> layersOf(const Results& results)
{
    std::vector<LayerId> layers;
    std::ranges::transform(results, std::back_inserter(layers), &LayerResult::layer);
    return layers;
}

std::vector<LayerRequest> choiceRequests(const Session& session, Layers layers)
{
    std::vector<LayerRequest> requests;
    requests.reserve(layers.size());
    for (const LayerId layer : layers)
        requests.push_back(session.requestFor(layer, false));
    return requests;
}

} // namespace

Results chosenResults(const Session& session, Layers layers, const Results& known, const Job& job)
{
    return analyzeAgain(session.activations(), choiceRequests(session, layers), job, known, hasSameChoice);
}

void predictRemedies(const Session& session, const Results& results, std::span<Finding> findings, const Job& job)
{
    const std::optional<ModelError> now = modelErrorOf(results);
    const std::vector<LayerId> layers = layersOf(results);
    size_t tried = 0;
    for (Finding& finding : findings) {
        if (!now || finding.isQuiet() || finding.worst().remedy.title.empty() || ++tried > mostRemedies)
            continue;
        const Session edited = session.edited([&](PlanEditor& editor) { editor.applyRemedy(finding); });
        const std::optional<ModelError> after = modelErrorOf(chosenResults(edited, layers, results, job));
        // A layer that loses its prediction would pass for a gain.
        if (after && after->unknown <= now->unknown)
            finding.errorAfter = after->error();
    }
}

std::vector<LayerId> plannedLayers(const Session& session)
{
    std::vector<LayerId> layers;
    for (const auto& [name, entry] : session.plan().layers) {
        if (const auto layer = session.graph().find(name); layer && entry.planned)
            layers.push_back(*layer);
    }
    std::ranges::sort(layers);
    return layers;
}

Session unplanned(const Session& session)
{
    return session.edited([](PlanEditor& editor) { editor.plan().clearPlanned(); });
}

Planner plannerFor(const Session& session, const Results& results, const Job& job)
{
    const Units& units = session.units();
    Results open;
    std::ranges::copy_if(results, std::back_inserter(open), [&](const SharedResult& result) {
        return !result->request.owner && result->addedError() && isOpenToPlanner(units, result->layer());
    });

    // 16 bits leave some error, and much of it if the method still clips.
    Indexed<LayerId, std::optional<Prediction>> after(session.dump().layers.size());
    const bool toFloat = session.plan().fallback().toFloat;
    if (!toFloat) {
        const std::vector<LayerId> layers = layersOf(open);
        const Session widened = session.edited([&](PlanEditor& editor) { editor.setPlanned(layers); });
        analyze(widened.activations(), choiceRequests(widened, layers), job,
                [&](const SharedResult& result) { after[result->layer()] = result->addedError(); });
    }

    std::map<UnitId, double> byUnit;
    for (const SharedResult& result : open) {
        const Prediction now = *result->addedError();
        byUnit[result->unit().id] +=
            now.squared() - (toFloat ? 0 : after[result->layer()].value_or(now).squared());
    }
    std::vector<UnitGain> gains;
    gains.reserve(byUnit.size());
    for (const auto& [unit, squared] : byUnit)
        gains.push_back({static_cast<LayerId>(unit), squared});
    return {session.dump(), units, modelErrorOf(results).value().squared(), gains};
}

} // namespace calibscope
