#include "app/cli/advice.h"
#include "app/cli/output.h"
#include "app/cli/run.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/candidate_json.h"
#include "core/formats/scale_table.h"
#include "core/report/presentation.h"

#include <fmt/core.h>

#include <algorithm>

namespace calibscope::cli {
namespace {

Json findingToJson(const Finding& finding)
{
    Json layers = Json::array();
    Json details = Json::array();
    std::set<uint64_t> samples;
    std::set<uint64_t> channels;
    std::set<uint64_t> tokens;
    for (const auto& [index, name, observation, predicted, quiet] : finding.sightings) {
        layers.push_back(name);
        samples.insert(observation.samples.begin(), observation.samples.end());
        channels.insert(observation.channels.begin(), observation.channels.end());
        tokens.insert(observation.tokens.begin(), observation.tokens.end());
        details.push_back({{"layer", name},
                           {"severity", nameOf(observation.severity)},
                           {"samples", observation.samples},
                           {"channels", observation.channels},
                           {"tokens", observation.tokens},
                           {"seen", observation.seen}});
        addPrediction(details.back(), predicted);
    }
    Json json{{"code", finding.worst().code},
              {"severity", nameOf(finding.worst().severity)},
              {"layers", layers},
              {"samples", samples},
              {"channels", channels},
              {"tokens", tokens},
              {"title", finding.title()},
              {"message", finding.message()},
              {"details", details}};
    addPrediction(json, finding.predicted());
    if (finding.errorAfter)
        json["model_error_after_remedy"] = *finding.errorAfter;
    if (finding.isQuiet())
        json["quiet"] = true;
    return json;
}

std::string findingText(const Finding& finding, const Overview& overview)
{
    constexpr size_t mostNamed = 6;
    std::string text = fmt::format("{} ({}, {})\n  {}\n  Remedy: {}.\n", finding.title(), finding.worst().code,
                                   nameOf(finding.worst().severity), printable(finding.sentence()),
                                   printable(finding.worst().advice));
    const size_t count = finding.worstLayers().size();
    text += count > 1 ? fmt::format("  In {}, the worst first:\n", counted(count, "layer")) : "  In:\n";
    for (size_t named = 0; const Sighting& sighting : finding.sightings) {
        if (finding.isAmongWorst(sighting) && named++ < mostNamed)
            text += fmt::format("    {}\n", printable(sighting.layerName));
    }
    if (count > mostNamed)
        text += fmt::format("    and {} more, which --json lists\n", count - mostNamed);
    if (finding.sightings.size() > count)
        text += fmt::format("  Less serious in {}.\n", counted(finding.sightings.size() - count, "other layer"));
    if (finding.errorAfter)
        text += fmt::format("  {}: predicted output error {}\n", finding.action(),
                            gainText(*overview.predicted, *finding.errorAfter));
    const std::string flags = flagsFor(finding);
    return flags.empty() ? text : text + fmt::format("  {}\n", flags);
}

Warning notChecked(const Failures& omitted)
{
    Warning warning{"not_checked",
                    {},
                    fmt::format("No scale could be checked in {}. {}", counted(omitted.size(), "layer"),
                                omitted[0].second.message)};
    for (const auto& [layer, failure] : omitted)
        warning.layers.push_back(layer);
    return warning;
}

} // namespace

ExitStatus diagnoseCommand(const Arguments& arguments)
{
    Run run(arguments, Run::ChosenMethod, true);
    run.predictRemedies();
    const Failures omitted = scaleTableOf(run.dump(), run.session().plan(), run.results()).omitted;
    // Checking an imported file is the very task, so a layer that it lacks has failed.
    const bool checksImport = std::ranges::any_of(
        run.results(), [](const SharedResult& result) { return result->chosen() && result->chosen()->imported; });
    if (!omitted.empty() && !checksImport)
        run.warn(notChecked(omitted));
    const Failures& failures = checksImport ? omitted : run.overview().failures;
    const std::vector<Finding>& findings = run.overview().findings;
    if (arguments.json) {
        Json list = Json::array();
        std::ranges::transform(findings, std::back_inserter(list), findingToJson);
        Json json{{"findings", std::move(list)}};
        addModelError(json, run.overview().predicted);
        run.printJson(std::move(json), failures);
    } else {
        std::vector<std::string> paragraphs;
        std::vector<std::string> quiet;
        for (const Finding& finding : findings) {
            if (finding.isQuiet())
                quiet.push_back(finding.worst().code);
            else
                paragraphs.push_back(findingText(finding, run.overview()));
        }
        if (!quiet.empty())
            paragraphs.push_back(
                fmt::format("In layers that hardly matter to the output: {}.\n", join(quiet, ", ")));
        if (!omitted.empty())
            paragraphs.push_back(fmt::format("The scales of only {} of {} were checked.\n",
                                             run.results().size() - omitted.size(),
                                             counted(run.results().size(), "layer")));
        print(paragraphs.empty() ? "No findings.\n" : join(paragraphs, "\n"));
    }
    return run.finish(failures);
}

} // namespace calibscope::cli
