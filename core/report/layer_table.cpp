// The table of all layers. Each name opens on that layer's histogram and remarks.
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/report/plots.h"
#include "core/report/presentation.h"
#include "core/report/sections.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace calibscope::report {
namespace {

/// Each takes about a kilobyte of the page.
constexpr size_t mostHistograms = 3000;

using FindingsByLayer = Indexed<LayerId, std::vector<std::string>>;

FindingsByLayer findingTitles(const Page& page)
{
    FindingsByLayer titles(page.session().dump().layers.size());
    for (const Finding& finding : page.overview().findings) {
        for (const Sighting& sighting : finding.sightings) {
            if (sighting.observation.severity != Severity::Hint)
                titles[sighting.layer].emplace_back(finding.title());
        }
    }
    return titles;
}

/// The worst layers, and then the others in their order.
std::set<LayerId> layersWithHistogram(const Page& page)
{
    std::set<LayerId> layers;
    const auto add = [&](const auto& result) {
        if (layers.size() < mostHistograms && !result->failure)
            layers.insert(result->layer());
    };
    std::ranges::for_each(page.worstFirst(), add);
    std::ranges::for_each(page.results(), add);
    return layers;
}

std::string remarksOf(const LayerResult& result, const LayerInfo& info)
{
    if (result.failure)
        return note(result.failure->message);
    std::vector<std::string> recipe = recipeFacts(result);
    if (precisionText(result) == floatPrecision)
        recipe.emplace(recipe.begin(), floatText(result.unit()));
    std::string html = note(join(recipe, ", "));
    const Candidate* chosen = result.chosen();
    if (chosen && !chosen->scaleFrom.empty())
        html += note(ownerText(info, chosen->scaleFrom));
    for (const Candidate& candidate : result.candidates) {
        const bool isImport = std::ranges::any_of(result.request.proposers, [&](const Proposer& proposer) {
            return proposer.label == candidate.label && proposer.file();
        });
        if (const auto remarks = remarksOn(candidate); !remarks.empty() && (&candidate == chosen || isImport))
            html += note(candidate.label + ": " + join(remarks, " "));
    }
    return html;
}

Cell nameCell(const Page& page, const LayerResult& result, std::span<const std::string> findings,
              bool hasHistogram)
{
    const LayerInfo& info = page.session().dump().infoOf(result.layer());
    std::string summary = page.shortName(result.layer());
    if (!findings.empty()) {
        const Severity severity = page.overview().marks[result.layer()];
        summary += fmt::format(R"(<span class="mark {}" title="{}">{}</span>)", nameOf(severity),
                               escaped(join(findings, ", ")), severity == Severity::Serious ? "▲" : "△");
    }
    return {details(
        summary,
        element("p", "note", element("code", "", escaped(info.name)) + " · shape " + shapeText(info.shape)) +
            (hasHistogram ? histogramSvg(result) : "") +
            note(findings.empty() ? "" : "Findings: " + join(findings, ", ")) + remarksOf(result, info))};
}

Cell clippedCell(const Metrics& metrics)
{
    return {escaped(formatShare(metrics.clipped)), metrics.clipped};
}

std::vector<Column> columnsOf(const Page& page, const FindingsByLayer& findings)
{
    std::vector<Column> columns;
    const auto add = [&](std::string title, Column::Kind kind,
                         const std::function<Cell(const LayerResult&)>& cellOf) {
        Column& column = columns.emplace_back(Column{std::move(title), kind});
        for (const SharedResult& result : page.results())
            column.cells.push_back(cellOf(*result));
    };
    const auto addOfScale = [&](std::string title, Column::Kind kind, Cell (*cellOf)(const Candidate&)) {
        add(std::move(title), kind,
            [&](const LayerResult& result) { return exportedOf(result) ? cellOf(*exportedOf(result)) : Cell{}; });
    };
    const std::set<LayerId> drawn = layersWithHistogram(page);

    add("#", Column::LowFirst, [](const LayerResult& result) {
        const size_t number = indexOf(result.layer()) + 1;
        return Cell{std::to_string(number), static_cast<double>(number)};
    });
    add("Layer", Column::Text, [&](const LayerResult& result) {
        return nameCell(page, result, findings[result.layer()], drawn.contains(result.layer()));
    });
    add("Precision", Column::Text, [](const LayerResult& result) { return Cell{precisionText(result)}; });
    addOfScale("Method", Column::Text,
               [](const Candidate& scale) { return Cell{chip(methodInk(scale.label), scale.label)}; });
    addOfScale("Range", Column::HighFirst, [](const Candidate& scale) {
        return Cell{rangeText(scale), scale.hasRange() ? std::optional(scale.range.width()) : std::nullopt};
    });
    addOfScale("Scale", Column::HighFirst, [](const Candidate& scale) {
        return Cell{scaleText(scale), scale.dynamic ? std::nullopt : std::optional<double>(scale.quantizer.scale)};
    });
    addOfScale("Zero point", Column::HighFirst, [](const Candidate& scale) {
        return scale.hasOneScale() ? Cell{zeroPointText(scale), scale.quantizer.zeroPoint} : Cell{};
    });
    add("Smoothing alpha", Column::HighFirst, [](const LayerResult& result) {
        return Cell{alphaText(result.factors), result.factors.alpha};
    });
    addOfScale("SQNR, dB", Column::LowFirst, [](const Candidate& scale) { return sqnrCell(scale.metrics); });
    addOfScale("Clipped", Column::HighFirst, [](const Candidate& scale) { return clippedCell(scale.metrics); });
    addOfScale("Held-out SQNR", Column::LowFirst,
               [](const Candidate& scale) { return scale.heldOut ? sqnrCell(*scale.heldOut) : Cell{}; });
    addOfScale("Held-out clipped", Column::HighFirst,
               [](const Candidate& scale) { return scale.heldOut ? clippedCell(*scale.heldOut) : Cell{}; });
    addOfScale("Predicted error", Column::HighFirst, [](const Candidate& scale) {
        return scale.scaleFrom.empty() ? predictionCell(scale.addedError()) : Cell{};
    });
    add("Measured sensitivity", Column::HighFirst,
        [&](const LayerResult& result) { return page.sensitivityCell(result); });
    add("MACs", Column::HighFirst, [&](const LayerResult& result) {
        const auto share = page.session().dump().workShareOf(result.layer());
        return share ? Cell{escaped(workText(*share)), share} : Cell{};
    });
    return columns;
}

/// The script shows these, since they do nothing without it. An option's value is one of a row's tags.
std::string controls(const std::map<std::string, size_t>& layersByTag, size_t all)
{
    std::string options = fmt::format(R"(<option value="">All layers ({})</option>)", all);
    for (const auto& [tag, count] : layersByTag) {
        if (count < all)
            options += fmt::format(R"(<option value="{0}">{0} ({1})</option>)", tag, count);
    }
    return fmt::format(
        R"(<div id="filters" hidden><input type="search" placeholder="Filter by name; * matches any text" )"
        R"(aria-label="Filter by name"><select aria-label="Filter by precision or findings">{}</select>)"
        R"(<output class="quiet"></output></div>)",
        options);
}

} // namespace

std::string layersSection(const Page& page)
{
    const FindingsByLayer findings = findingTitles(page);
    std::map<std::string, size_t> layersByTag;
    std::vector<std::string> attributes;
    for (const SharedResult& result : page.results()) {
        std::vector<std::string> tags{precisionText(*result)};
        if (exportedOf(*result))
            tags.emplace_back("quantized");
        if (!findings[result->layer()].empty())
            tags.emplace_back("with findings");
        for (const std::string& tag : tags)
            ++layersByTag[tag];
        attributes.push_back(fmt::format(R"( id="{}" data-tags="{}")", rowId(result->layer()), join(tags, ",")));
    }
    const size_t count = page.results().size();
    std::string legend =
        element("span", "on-screen",
                count > mostHistograms
                    ? fmt::format("Click a name for details. Only the worst {} have a histogram. ", mostHistograms)
                    : "Click a name for its histogram and details. ");
    if (layersByTag.contains("with findings"))
        legend += element("span", "mark serious", "▲") + " marks a serious finding, and " +
                  element("span", "mark warning", "△") + " a warning.";
    std::string html = element("p", "note", legend);
    std::string methods;
    for (const std::string& label : page.session().plan().compared)
        methods += ' ' + chip(methodInk(label), label);
    if (!page.worstFirst().empty() && !methods.empty())
        html += element("p", "note legend on-screen", "Ranges in the histograms:" + methods);
    html += controls(layersByTag, count) + table("layers sortable", columnsOf(page, findings), attributes);
    html += R"(<p id="no-match" hidden><span></span> <button type="button"></button></p>)";
    for (const LayerNames& group : page.session().plan().groups)
        html += note(fmt::format("One scale for {}.", join(group, ", ")));
    return html + note(page.session().attachments().sensitivity().empty() ? "" : harmMeaning);
}

} // namespace calibscope::report
