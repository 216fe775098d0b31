#include "app/cli/output.h"
#include "app/cli/run.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/candidate_json.h"
#include "core/report/presentation.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace calibscope::cli {
namespace {

Json candidateToJson(const Candidate& candidate, const Scheme& scheme)
{
    if (!candidate.hasNumbers())
        return {{"method", candidate.label}, {"error", candidate.error}};
    Json json;
    addCandidateNumbers(json, candidate);
    json["clipping_mse"] = candidate.metrics.clippingMse;
    json["rounding_mse"] = candidate.metrics.roundingMse;
    json["type"] = nameOf(candidate.quantizer.grid.type);
    json["symmetric"] = candidate.schemeUnder(scheme).symmetric;
    json["qmin"] = candidate.quantizer.grid.qmin;
    json["qmax"] = candidate.quantizer.grid.qmax;
    json["exportable"] = candidate.isExportable();
    json["notes"] = remarksOn(candidate);
    return json;
}

void addRecipe(Json& layer, const LayerResult& result)
{
    if (result.unit().isFloatByPlacement())
        layer["float_by_placement"] = true;
    if (result.factors)
        layer["alpha"] = orNull(result.factors.alpha);
    if (result.weights)
        layer["weights"] = nameOf(*result.weights);
    if (!result.channelMeans.empty())
        layer["bias_correction"] = true;
}

std::optional<QuotedHarm> harmOf(const Run& run, const LayerResult& result)
{
    return harmOf(run.session(), result.layer(), &result);
}

Results sorted(const Run& run, const std::string& key)
{
    run.checkSortKey();
    const auto bestSqnr = [](const SharedResult& result) {
        std::optional<double> best;
        for (const Candidate& candidate : result->candidates) {
            if (candidate.hasNumbers())
                best = std::max(best, std::optional(candidate.metrics.sqnrDb().value_or(HUGE_VAL)));
        }
        return best.value_or(HUGE_VAL);
    };
    const auto leastError = [](const SharedResult& result) {
        std::optional<double> least;
        for (const Candidate& candidate : result->candidates) {
            if (const auto added = candidate.addedError())
                least = std::min(least.value_or(HUGE_VAL), added->squared());
        }
        return least;
    };
    Results results = run.results();
    if (key == "error")
        std::ranges::stable_sort(results, std::greater(), leastError);
    else if (key == "harm")
        std::ranges::stable_sort(results, std::greater(), [&](const SharedResult& result) {
            const auto harm = harmOf(run, *result);
            return harm ? harm->error : -1;
        });
    else if (key == "sqnr")
        std::ranges::stable_sort(results, {}, bestSqnr);
    return results;
}

Json layerToJson(const Run& run, const LayerResult& result)
{
    Json candidates = Json::array();
    for (const Candidate& candidate : result.candidates)
        candidates.push_back(candidateToJson(candidate, result.unit().scheme));
    Json layer{{"candidates", std::move(candidates)}};
    addRecipe(layer, result);
    if (const auto harm = harmOf(run, result))
        layer[harm->outdated ? "outdated_harm" : "harm"] = harm->error;
    return layer;
}

void printComparisonJson(const Run& run, const Results& results)
{
    Json methods = Json::array();
    for (const MethodScore& score : run.overview().scores) {
        methods.push_back({{"method", score.label},
                           {"layers", score.served},
                           {"best", score.best},
                           {"tied", score.tied},
                           {"median_sqnr_db", orNull(score.medianSqnrDb)},
                           {"worst_sqnr_db", orNull(score.worstSqnrDb)}});
        addModelError(methods.back(), score.predicted);
    }
    run.printLayersJson(results, [&](const LayerResult& result) { return layerToJson(run, result); },
                        {{"methods", std::move(methods)}});
}

std::vector<std::string> candidateCells(const Candidate& candidate, const Scheme& scheme, const Session& session)
{
    std::vector<std::string> cells{"", candidate.label};
    const auto end = [&](double value) { return candidate.hasRange() ? formatNumber(value) : ""; };
    if (candidate.hasNumbers()) {
        cells.insert(cells.end(), {end(candidate.range.min), end(candidate.range.max), scaleText(candidate),
                                   zeroPointText(candidate), sqnrText(candidate.metrics),
                                   formatShare(candidate.metrics.clipped)});
        if (session.predicts())
            cells.push_back(predictionText(candidate.addedError()));
        if (session.heldOut()) {
            cells.push_back(candidate.heldOut ? sqnrText(*candidate.heldOut) : "–");
            cells.push_back(candidate.heldOut ? formatShare(candidate.heldOut->clipped) : "–");
        }
    }
    std::vector<std::string> remarks = remarksOn(candidate);
    if (candidate.imported && candidate.hasNumbers())
        remarks.insert(remarks.begin(), describe(candidate.schemeUnder(scheme)) + '.');
    cells.push_back(join(remarks, " "));
    return cells;
}

/// At least one. Their first cells are empty.
std::vector<std::vector<std::string>> rowsOf(const Run& run, const LayerResult& result)
{
    std::vector<std::string> facts = recipeFacts(result);
    if (result.candidates.empty()) {
        facts.emplace(facts.begin(), result.failure ? "failed" : floatText(result.unit()));
        return {{"", join(facts, ", ")}};
    }
    std::vector<std::vector<std::string>> rows;
    std::string owner;
    for (const Candidate& candidate : result.candidates) {
        if (candidate.scaleFrom.empty())
            rows.push_back(candidateCells(candidate, result.unit().scheme, run.session()));
        else
            owner = candidate.scaleFrom;
    }
    if (!owner.empty())
        rows.push_back({"", ownerText(run.infoOf(result), owner)});
    if (!facts.empty())
        rows.push_back({"", join(facts, ", ")});
    return rows;
}

std::string comparisonText(const Run& run, const Results& results)
{
    const bool hasHarm = !run.session().attachments().sensitivity().empty();
    std::vector<std::string> headings{"layer",  "method",      ">min",     ">max",
                                      ">scale", ">zero point", ">SQNR dB", ">clipped"};
    const bool predicts = run.session().predicts();
    if (predicts)
        headings.emplace_back(">predicted error");
    if (run.session().heldOut())
        headings.insert(headings.end(), {">held-out dB", ">held-out clipped"});
    headings.emplace_back("");
    if (hasHarm)
        headings.insert(headings.begin() + 1, ">sensitivity");
    Table table(headings);
    for (const SharedResult& result : results) {
        std::vector<std::vector<std::string>> rows = rowsOf(run, *result);
        rows[0][0] = run.infoOf(*result).name;
        const auto harm = harmOf(run, *result);
        for (std::vector<std::string>& cells : rows) {
            if (hasHarm)
                cells.insert(cells.begin() + 1, harm && &cells == rows.data() ? harmText(*harm) : "");
            table.add(cells);
        }
    }
    Table scores({"method", ">layers", ">best in", ">tied in", ">median dB", ">worst dB",
                  predicts ? ">predicted error" : ""});
    for (const MethodScore& score : run.overview().scores) {
        scores.add({score.label, std::to_string(score.served), std::to_string(score.best),
                    std::to_string(score.tied), sqnrText(score.medianSqnrDb), sqnrText(score.worstSqnrDb),
                    predicts ? predictionText(score.predicted) : ""});
    }
    std::vector<std::string> settings = recipeFacts(run.session().plan());
    settings.insert(settings.begin(), schemeText(run.session()));
    return fmt::format("{}\n{}\nScheme: {}.\n{}\n{}", table.text(), scores.text(), join(settings, "; "),
                       predicts ? predictionMeaning : sqnrCaveat, hasHarm ? std::string(harmMeaning) + '\n' : "");
}

} // namespace

ExitStatus compareCommand(const Arguments& arguments)
{
    if (arguments.precisions)
        return comparePrecisionsCommand(arguments);
    const Run run(arguments, Run::ComparedMethods);
    const Results results = sorted(run, arguments.sort);
    if (arguments.json)
        printComparisonJson(run, results);
    else
        print(comparisonText(run, results));
    return run.finish();
}

} // namespace calibscope::cli
