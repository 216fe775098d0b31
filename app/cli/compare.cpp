#include "app/cli/output.h"
#include "app/cli/run.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/candidate_json.h"
#include "core/formats/presentation.h"

#include <fmt/core.h>

namespace calibscope::cli {
namespace {

Json candidateToJson(const Candidate& candidate)
{
    if (!candidate.hasNumbers())
        return {{"method", candidate.label}, {"error", candidate.error}};
    Json json;
    addCandidateNumbers(json, candidate);
    json["clipping_mse"] = candidate.metrics.clippingMse;
    json["rounding_mse"] = candidate.metrics.roundingMse;
    json["type"] = nameOf(candidate.quantizer.grid.type);
    json["qmin"] = candidate.quantizer.grid.qmin;
    json["qmax"] = candidate.quantizer.grid.qmax;
    json["exportable"] = candidate.isExportable();
    json["notes"] = remarksOn(candidate);
    return json;
}

Json comparisonJson(const Run& run)
{
    Json layers = Json::object();
    for (const LayerResult* result : run.results()) {
        Json candidates = Json::array();
        std::ranges::transform(result->candidates, std::back_inserter(candidates), candidateToJson);
        if (!result->failure)
            appendMember(layers, run.infoOf(*result).name, {{"candidates", std::move(candidates)}});
    }
    Json methods = Json::array();
    for (const MethodScore& score : scoreMethods(run.plan().compared, run.results())) {
        methods.push_back({{"method", score.label},
                           {"best", score.best},
                           {"tied", score.tied},
                           {"median_sqnr_db", orNull(score.medianSqnrDb)},
                           {"worst_sqnr_db", orNull(score.worstSqnrDb)}});
    }
    return {{"layers", std::move(layers)}, {"methods", std::move(methods)}};
}

std::vector<std::string> candidateCells(const Candidate& candidate, bool heldOut)
{
    std::vector<std::string> cells{"", candidate.label};
    if (candidate.hasNumbers()) {
        cells.insert(cells.end(),
                     {formatNumber(candidate.range.min), formatNumber(candidate.range.max), scaleText(candidate),
                      candidate.groups ? "" : std::to_string(candidate.quantizer.zeroPoint),
                      sqnrText(candidate.metrics), formatShare(candidate.metrics.clipped)});
        if (heldOut) {
            cells.push_back(candidate.heldOut ? sqnrText(*candidate.heldOut) : "–");
            cells.push_back(candidate.heldOut ? formatShare(candidate.heldOut->clipped) : "–");
        }
    }
    cells.push_back(join(remarksOn(candidate), " "));
    return cells;
}

std::string comparisonText(const Run& run)
{
    std::vector<std::string> headings{"layer",  "method",      ">min",     ">max",
                                      ">scale", ">zero point", ">SQNR dB", ">clipped"};
    if (run.heldOut())
        headings.insert(headings.end(), {">held-out dB", ">held-out clipped"});
    headings.emplace_back("");
    Table table(headings);
    for (const LayerResult* result : run.results()) {
        const std::string& name = run.infoOf(*result).name;
        if (result->candidates.empty())
            table.add({name, result->failure ? "failed" : "kept float"});
        for (const Candidate& candidate : result->candidates) {
            std::vector<std::string> cells = candidateCells(candidate, run.heldOut() != nullptr);
            cells[0] = &candidate == result->candidates.data() ? name : "";
            table.add(cells);
        }
    }
    Table scores({"method", ">best in", ">tied in", ">median dB", ">worst dB"});
    for (const MethodScore& score : scoreMethods(run.plan().compared, run.results())) {
        scores.add({score.label, std::to_string(score.best), std::to_string(score.tied),
                    sqnrText(score.medianSqnrDb), sqnrText(score.worstSqnrDb)});
    }
    return fmt::format("{}\n{}\nScheme: {}.\n{}\n", table.text(), scores.text(), describe(run.plan().scheme),
                       sqnrCaveat);
}

} // namespace

ExitStatus compareCommand(const Arguments& arguments)
{
    const Run run(arguments, Run::ComparedMethods);
    if (arguments.json)
        run.printJson(comparisonJson(run));
    else
        print(comparisonText(run));
    return run.finish();
}

} // namespace calibscope::cli
