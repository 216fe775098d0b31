#include "core/session/precision_comparison.h"

#include "core/analysis/method_scores.h"

#include <algorithm>

namespace calibscope {
namespace {

PrecisionFigure figureOf(const Session& session, const Precision& precision, const LayerResult& result)
{
    const Candidate* chosen = result.chosen();
    if (!chosen || !chosen->hasNumbers())
        return {.remark = result.failure ? result.failure->message : chosen ? chosen->error : "It stays float"};
    PrecisionFigure figure{chosen->metrics, chosen->heldOut};
    if (!chosen->scaleFrom.empty())
        figure.metrics->predicted.reset();
    if (precision.smoothed && !result.factors) {
        const LayerRecipe recipe = recipeOf(session.units(), result.layer());
        figure.remark =
            "It is not smoothed: " + std::string(recipe.canSmooth() ? "no alpha helps" : recipe.smoothingObstacle);
    }
    return figure;
}

PrecisionScore scoreOf(const PrecisionComparison& comparison, size_t precision, const Results& results)
{
    PrecisionScore score{.predicted = modelErrorOf(results)};
    std::vector<double> sqnrs;
    for (const LayerPrecisions& layer : comparison.layers) {
        const std::optional<Metrics>& metrics = layer.figures[precision].metrics;
        score.served += metrics ? 1 : 0;
        const auto sqnr = metrics ? metrics->sqnrDb() : std::nullopt;
        if (sqnr && sqnrs.emplace_back(*sqnr) < score.worstSqnrDb.value_or(HUGE_VAL)) {
            score.worstSqnrDb = sqnr;
            score.worstLayer = layer.layer;
        }
    }
    std::ranges::sort(sqnrs);
    if (!sqnrs.empty())
        score.medianSqnrDb = medianOfSorted(sqnrs);
    return score;
}

} // namespace

const LayerPrecisions* PrecisionComparison::find(LayerId layer) const
{
    const auto found = std::ranges::lower_bound(layers, layer, {}, &LayerPrecisions::layer);
    return found != layers.end() && found->layer == layer ? &*found : nullptr;
}

std::optional<size_t> precisionOf(const Session& session, LayerId layer)
{
    const Scheme scheme = session.units().schemeOf(layer);
    const bool smoothed = !std::holds_alternative<std::monostate>(recipeOf(session.units(), layer).smoothing);
    const NumberType type = scheme.type.isInteger() && scheme.type.bits == 8 ? NumberType{} : scheme.type;
    for (size_t i = 0; i < precisions().size(); ++i) {
        const Precision& precision = precisions()[i];
        if (precision.type == type && precision.smoothed == smoothed &&
            scheme.granularity == Granularity{.perToken = precision.perToken})
            return i;
    }
    return std::nullopt;
}

PrecisionComparison comparePrecisions(const Session& session, Layers layers, const Job& job)
{
    std::vector<Session> sessions;
    for (const Precision& precision : precisions())
        sessions.push_back(session.edited([&](PlanEditor& editor) { setPrecision(editor, precision); }));
    const Dump& dump = session.dump();
    std::set<LayerId> originals;
    for (const LayerId layer : layers) {
        if (sessions[0].units().schemeOf(layer).type != keptFloat)
            originals.insert(session.graph().originalOf(layer));
    }
    PrecisionComparison comparison;
    for (const LayerId layer : originals) {
        comparison.layers.push_back({layer});
        job.expect(dump.infoOf(layer).storedValues);
    }

    // Layer by layer, so that its Summary and its pages are still at hand for the next precision.
    std::vector<Results> results(sessions.size(), Results(originals.size()));
    job.pool.forEach(originals.size(), job.stop, [&](size_t place) {
        LayerPrecisions& layer = comparison.layers[place];
        for (size_t i = 0; i < sessions.size(); ++i) {
            if (precisions()[i].smoothed && !dump.kernelRecords.weights) {
                layer.figures.push_back({.remark = session.activations().stored()
                                                       ? needsDumpText("It")
                                                       : "It needs a dump that describes the weights"});
                continue;
            }
            const std::array request{sessions[i].requestFor(layer.layer, false)};
            results[i][place] = analyze(session.activations(), request, {job.pool, job.stop})[0];
            layer.figures.push_back(figureOf(sessions[i], precisions()[i], *results[i][place]));
        }
        job.count(dump.infoOf(layer.layer).storedValues);
    });
    for (size_t i = 0; i < sessions.size(); ++i) {
        std::erase(results[i], nullptr);
        comparison.scores.push_back(scoreOf(comparison, i, results[i]));
    }
    return comparison;
}

} // namespace calibscope
