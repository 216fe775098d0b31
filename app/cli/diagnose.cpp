#include "app/cli/output.h"
#include "app/cli/run.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

#include <fmt/core.h>

namespace calibscope::cli {
namespace {

Json findingToJson(const Finding& finding)
{
    Json layers = Json::array();
    Json details = Json::array();
    std::set<uint64_t> samples;
    std::set<uint64_t> channels;
    for (const auto& [index, name, observation] : finding.sightings) {
        layers.push_back(name);
        samples.insert(observation.samples.begin(), observation.samples.end());
        channels.insert(observation.channels.begin(), observation.channels.end());
        details.push_back({{"layer", name},
                           {"severity", nameOf(observation.severity)},
                           {"samples", observation.samples},
                           {"channels", observation.channels},
                           {"seen", observation.seen}});
    }
    return {{"code", finding.worst().code},
            {"severity", nameOf(finding.worst().severity)},
            {"layers", layers},
            {"samples", samples},
            {"channels", channels},
            {"message", finding.message},
            {"details", details}};
}

std::string findingText(const Finding& finding)
{
    std::string text = fmt::format("{} ({})\n  {}\n", finding.worst().code, nameOf(finding.worst().severity),
                                   printable(finding.message));
    std::vector<std::string> names;
    names.reserve(finding.sightings.size());
    for (const Sighting& sighting : finding.sightings)
        names.push_back(printable(sighting.layerName));
    return names.size() > 1 ? text + fmt::format("  Layers: {}\n", listOfNames(names, 8)) : text;
}

} // namespace

ExitStatus diagnoseCommand(const Arguments& arguments)
{
    const Run run(arguments, Run::ChosenMethod, true);
    if (const auto omitted = scaleTableOf(run.dump(), run.results()).omitted; !omitted.empty()) {
        complain("warning", fmt::format("No scale could be checked in {}. {}", counted(omitted.size(), "layer"),
                                        omitted[0].second.message));
    }
    const std::vector<Finding> findings = findingsOf(run.dump(), run.results());
    if (arguments.json) {
        Json list = Json::array();
        std::ranges::transform(findings, std::back_inserter(list), findingToJson);
        run.printJson({{"findings", std::move(list)}});
    } else {
        std::vector<std::string> paragraphs;
        std::ranges::transform(findings, std::back_inserter(paragraphs), findingText);
        print(findings.empty() ? "No findings.\n" : join(paragraphs, "\n"));
    }
    return run.finish();
}

} // namespace calibscope::cli
