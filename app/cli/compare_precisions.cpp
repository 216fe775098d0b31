#include "app/cli/output.h"
#include "app/cli/run.h"
#include "core/formats/candidate_json.h"
#include "core/report/presentation.h"

#include <fmt/core.h>

#include <algorithm>

namespace calibscope::cli {
namespace {

void checkFlags(const Arguments& arguments)
{
    if (arguments.compared.size() > 1)
        throw UsageError("--precisions takes one --method, which applies to all static precisions.");
    if (arguments.sort == "harm" || arguments.exact)
        throw UsageError(
            fmt::format("--precisions cannot be combined with {}.", arguments.exact ? "--exact" : "--sort harm"));
}

/// By how they fare under the first precision, which is the one that a user hopes to keep.
void sortLayers(const Run& run, const std::string& key, std::vector<LayerPrecisions>& layers)
{
    run.checkSortKey();
    if (key.empty())
        return;
    std::ranges::stable_sort(layers, {}, [&](const LayerPrecisions& layer) {
        const Metrics metrics = layer.figures[0].metrics.value_or(Metrics{});
        return key == "error" ? -metrics.predicted.value_or(Prediction{}).squared()
                              : metrics.sqnrDb().value_or(HUGE_VAL);
    });
}

Json figureToJson(const PrecisionFigure& figure)
{
    if (!figure.metrics)
        return {{"error", figure.remark}};
    Json json;
    addMetrics(json, *figure.metrics);
    addPrediction(json, figure.metrics->predicted);
    if (figure.heldOut)
        addMetrics(json["held_out"], *figure.heldOut);
    if (!figure.remark.empty())
        json["note"] = figure.remark;
    return json;
}

Json comparisonJson(const Graph& graph, const PrecisionComparison& comparison)
{
    Json layers = Json::object();
    for (const LayerPrecisions& layer : comparison.layers) {
        Json figures;
        for (size_t i = 0; i < precisions().size(); ++i)
            figures[precisions()[i].id] = figureToJson(layer.figures[i]);
        appendMember(layers, graph.nameOf(layer.layer), std::move(figures));
    }
    Json scores = Json::array();
    for (size_t i = 0; i < precisions().size(); ++i) {
        const PrecisionScore& score = comparison.scores[i];
        scores.push_back({{"precision", precisions()[i].id},
                          {"layers", score.served},
                          {"median_sqnr_db", orNull(score.medianSqnrDb)},
                          {"worst_sqnr_db", orNull(score.worstSqnrDb)},
                          {"worst_layer", score.worstLayer ? Json(graph.nameOf(*score.worstLayer)) : Json()}});
        addModelError(scores.back(), score.predicted);
    }
    return {{"layers", std::move(layers)}, {"precisions", std::move(scores)}};
}

std::string layerTable(const Graph& graph, const PrecisionComparison& comparison, const char* title,
                       const std::function<std::string(const PrecisionFigure&)>& cell)
{
    std::vector<std::string> headings{title};
    for (const Precision& precision : precisions())
        headings.push_back(fmt::format(">{}", precision.title));
    Table table(headings);
    for (const LayerPrecisions& layer : comparison.layers) {
        std::vector<std::string> cells{graph.nameOf(layer.layer)};
        for (const PrecisionFigure& figure : layer.figures)
            cells.push_back(figure.metrics ? cell(figure) : "–");
        table.add(cells);
    }
    return table.text() + '\n';
}

/// The document's method as that precision keeps it. Empty for the default.
std::string methodUnder(const Session& session, const Precision& precision)
{
    const Plan plan = session.planAfter([&](PlanEditor& editor) { setPrecision(editor, precision); });
    return plan.scheme.isCalibrated() ? plan.method : "";
}

std::string comparisonText(const Session& session, const PrecisionComparison& comparison)
{
    const Graph& graph = session.graph();
    std::string text =
        layerTable(graph, comparison, "SQNR dB", [](const auto& figure) { return sqnrText(*figure.metrics); });
    if (session.heldOut()) {
        text += layerTable(graph, comparison, "held-out dB",
                           [](const auto& figure) { return figure.heldOut ? sqnrText(*figure.heldOut) : "–"; });
    }
    if (session.predicts()) {
        text += layerTable(graph, comparison, "predicted error",
                           [](const auto& figure) { return predictionText(figure.metrics->predicted); });
    }
    Table scores({"precision", ">median dB", ">worst dB", session.predicts() ? ">predicted error" : "", "flags"});
    for (size_t i = 0; i < precisions().size(); ++i) {
        const PrecisionScore& score = comparison.scores[i];
        const std::string title(precisions()[i].title);
        const std::string method = methodUnder(session, precisions()[i]);
        if (score.served == 0 && !comparison.layers.empty())
            scores.add({title, comparison.layers[0].figures[i].remark + '.'});
        else
            scores.add({title, sqnrText(score.medianSqnrDb), sqnrText(score.worstSqnrDb),
                        session.predicts() ? predictionText(score.predicted) : "",
                        std::string(precisions()[i].flags) + (method.empty() ? "" : " --method " + method)});
    }
    return fmt::format("{}{}\n{}\n{}\n", text, scores.text(), precisionMeaning,
                       session.predicts() ? predictionMeaning : sqnrCaveat);
}

} // namespace

ExitStatus comparePrecisionsCommand(const Arguments& arguments)
{
    checkFlags(arguments);
    const Run run(arguments, Run::ChosenMethod);
    if (const std::string& method = run.session().plan().method;
        method != methodUnder(run.session(), precisions()[0]))
        complain("warning",
                 fmt::format("{} does not support every precision, so each uses its default method.", method));
    PrecisionComparison comparison = run.comparePrecisions();
    sortLayers(run, arguments.sort, comparison.layers);
    if (arguments.json)
        run.printJson(comparisonJson(run.session().graph(), comparison));
    else
        print(comparisonText(run.session(), comparison));
    return run.finish();
}

} // namespace calibscope::cli
