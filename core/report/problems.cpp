// Findings about the network, and warnings about the inputs.
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/report/presentation.h"
#include "core/report/sections.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace calibscope::report {
namespace {

/// A trace may name a tensor that the dump lacks.
std::string linkTo(const Page& page, const Sighting& sighting)
{
    const bool isLayer = page.session().graph().find(sighting.layerName) == sighting.layer;
    return isLayer ? page.linkTo(sighting.layer) : escaped(sighting.layerName);
}

/// A sentence with a predicted figure is set like one.
std::string seenHtml(const Observation& observation, std::string_view text)
{
    return observation.cause == "predicted" ? asPredicted(text) : escaped(text);
}

std::string layerList(const Page& page, const Finding& finding)
{
    if (finding.sightings.size() == 1)
        return "";
    Column names{"Layer"};
    Column seen{"What was found"};
    Column errors{"Predicted error", Column::HighFirst};
    for (const Sighting& sighting : finding.sightings) {
        names.cells.push_back({linkTo(page, sighting)});
        seen.cells.push_back({seenHtml(sighting.observation, sighting.observation.seen)});
        errors.cells.push_back(predictionCell(sighting.predicted));
    }
    const size_t lesser = finding.sightings.size() - finding.worstLayers().size();
    return details(counted(finding.worstLayers().size(), "layer") +
                       (lesser > 0 ? fmt::format(", and {} where it is less serious", lesser) : ""),
                   table("sightings", {names, seen, errors}));
}

std::string findingOf(const Page& page, const Finding& finding)
{
    const std::string severity(nameOf(finding.worst().severity));
    std::string facts = element("span", "badge " + severity, severity) + ' ' +
                        quiet(counted(finding.worstLayers().size(), "layer"));
    if (const auto predicted = finding.predicted(); predicted && predicted->squared() > 0)
        facts += quiet(" · ") + asPredicted(predictionText(predicted) + " error from here");
    const std::string head = element("h3", "", escaped(finding.title())) + element("p", "note", facts);
    const std::string body =
        element("p", "",
                linkTo(page, finding.sightings.front()) + ": " + seenHtml(finding.worst(), finding.sentence())) +
        element("p", "advice", escaped(finding.advice())) + layerList(page, finding);
    return element("article", "finding " + severity, element("div", "", head) + element("div", "", body)) + '\n';
}

/// Why it has no numbers or cannot be exported, or else what was assumed in reading it. The candidate's other
/// notes are about the layer's values.
std::vector<std::string> remarksOnEntry(const ImportedScales& file, const std::string& name,
                                        const LayerResult& result, const Candidate& candidate)
{
    if (!candidate.isExportable())
        return {remarksOn(candidate).front()};
    // Without an entry, the candidate is that of the layer's owner.
    return file.findEntry(name, result.unit().scheme).value_or(Proposal{}).notes;
}

/// One for each remark, with the layers that have it.
std::vector<Warning> importRemarks(const Page& page)
{
    constexpr size_t mostRemarks = 10;
    std::set<std::string> unusable;
    for (const Warning& warning : page.overview().warnings) {
        if (warning.code == "import_unusable")
            unusable.insert(warning.layers.begin(), warning.layers.end());
    }
    std::vector<Warning> remarks;
    std::map<std::pair<std::string, std::string>, size_t> places;
    for (const SharedResult& result : page.results()) {
        const std::string& name = page.session().graph().nameOf(result->layer());
        for (const Proposer::ImportPointer& file : page.session().proposers().imports) {
            const Candidate* candidate = result->find(file->id);
            // A chosen entry without a scale is a finding. Absent and malformed entries have warnings already.
            if (!candidate || !file->byLayer.contains(name) || candidate->quantizer.grid.type == keptFloat ||
                (!candidate->isExportable() && (candidate == result->chosen() || unusable.contains(name))))
                continue;
            for (const std::string& remark : remarksOnEntry(*file, name, *result, *candidate)) {
                const auto [place, isNew] = places.try_emplace({file->id, remark}, remarks.size());
                if (isNew)
                    remarks.push_back({"import_remark", {}, fmt::format("{}: {}", file->id, remark)});
                remarks[place->second].layers.push_back(name);
            }
        }
    }
    std::ranges::stable_sort(remarks, std::greater(), [](const Warning& remark) { return remark.layers.size(); });
    for (Warning& remark : remarks)
        remark.message += fmt::format(" This applies to {}.", listOfNames(remark.layers));
    if (remarks.size() > mostRemarks) {
        const size_t rest = remarks.size() - mostRemarks + 1;
        remarks.resize(mostRemarks);
        remarks.back() = {
            "import_remark",
            {},
            fmt::format("There are {} more remarks on imported scales. Each is under its layer.", rest)};
    }
    return remarks;
}

} // namespace

std::vector<Warning> allWarnings(const Page& page, std::span<const Warning> more)
{
    std::vector<Warning> warnings = page.overview().warnings;
    std::ranges::copy(more, std::back_inserter(warnings));
    std::ranges::move(importRemarks(page), std::back_inserter(warnings));
    return warnings;
}

std::string findingsSection(const Page& page)
{
    std::string html;
    std::string minor;
    size_t minorCount = 0;
    for (const Finding& finding : page.overview().findings) {
        (finding.isQuiet() ? minor : html) += findingOf(page, finding);
        minorCount += finding.isQuiet() ? 1 : 0;
    }
    if (minorCount > 0)
        html += details(counted(minorCount, "finding") + " in layers that barely affect the output", minor);
    return html.empty() ? "<p>None.</p>\n" : html;
}

std::string warningsSection(const Page& page, std::span<const Warning> warnings)
{
    constexpr size_t namedInMessage = 3;
    constexpr size_t mostNames = 2000;
    std::string html;
    for (const Warning& warning : warnings) {
        std::string list;
        if (const size_t count = warning.layers.size(); count > namedInMessage) {
            for (const std::string& name : std::span(warning.layers).first(std::min(count, mostNames))) {
                const auto layer = page.session().graph().find(name);
                list += element("li", "", layer ? page.linkTo(*layer) : escaped(name));
            }
            list = details(count > mostNames ? fmt::format("The first {} of {} names", mostNames, count)
                                             : "All " + counted(count, "name"),
                           element("ul", "names", list));
        }
        html += element("article", "notice warning", element("p", "", escaped(warning.message)) + list) + '\n';
    }
    return html;
}

} // namespace calibscope::report
