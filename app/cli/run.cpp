#include "app/cli/run.h"

#include "app/cli/output.h"
#include "app/cli/setup.h"
#include "core/base/text.h"
#include "core/project/output.h"
#include "core/project/summarize.h"
#include "core/tensors/capture_warnings.h"

#include <fmt/core.h>

namespace calibscope::cli {
namespace {

/// Enough that layers which share a scale are not read twice.
constexpr size_t sharedScaleCacheBytes = size_t{32} << 20;

} // namespace

Run::Run(const Arguments& arguments, Depth depth, bool diagnose)
    : m_arguments(arguments), m_methods(registryFor(arguments)), m_project(projectFor(arguments, m_methods))
{
    requireOutputReplaceable(depth);
    m_source = std::make_unique<Source>(m_project.inputs, m_project.reading);
    const bool calibrates = depth > StatisticsOnly;
    const auto withoutHeldOut = calibrates ? openHeldOut() : std::nullopt;
    const auto adapted = m_project.adaptTo(dump());
    if (calibrates) {
        loadSideFiles();
        applyMethodFlags(arguments, m_methods, m_project);
    }
    applyLayerFlags(arguments, dump(), m_project.plan);
    if (arguments.widen)
        widen(*arguments.widen, m_side, dump(), m_project.plan);
    if (!plan().groups.empty() || !plan().owners.isEmpty())
        m_source->keepSummaries(sharedScaleCacheBytes);
    // Only now are all the files known that the inputs stand for.
    requireOutputReplaceable(depth);
    analyzeLayers(depth, diagnose);

    m_warnings = warningsOf(source(), m_results, heldOut());
    // One summary for each rank is how the work is shared. Whoever opens them is told of those that are missing.
    if (depth == SummaryFile && !source().stored() && dump().inputs.size() == 1)
        std::erase_if(m_warnings, [](const Warning& warning) { return warning.code == ranksMissingCode; });
    std::ranges::copy(m_side.warnings, std::back_inserter(m_warnings));
    for (const auto& warning : {adapted, withoutHeldOut}) {
        if (warning)
            m_warnings.push_back(*warning);
    }
    std::ranges::move(unmatchedPatterns(arguments, dump(), plan()), std::back_inserter(m_warnings));
    for (const Warning& warning : m_warnings)
        complain("warning", trimmed(warning.message + " " + flagsFor(warning, dump().options)));
    std::vector<std::string> others;
    for (const Path& path : dump().otherFiles())
        others.push_back(path.string());
    if (!others.empty())
        complain("note", fmt::format("{} also draws on {}.", dump().title(), listOfNames(others, 10)));
}

std::optional<Warning> Run::openHeldOut()
{
    try {
        if (!m_project.heldOut.empty())
            m_heldOut = std::make_unique<Source>(m_project.heldOut, m_project.reading);
        return std::nullopt;
    } catch (const Error& error) {
        // A project's scales do not depend on it.
        if (!m_arguments.heldOut.empty())
            throw;
        return Warning{
            "held_out_failed", {}, validUtf8(fmt::format("The held-out data is not used. {}", error.what()))};
    }
}

void Run::loadSideFiles()
{
    const SideFiles stored = m_project.side;
    applySideFlags(m_arguments, m_project.side);
    m_side = loadSideData(m_project.side, dump(), stored);
    m_methods.setTables(m_side.tables);
}

std::vector<LayerRequest> Run::requestsAt(Depth depth, bool diagnose) const
{
    std::vector<LayerRequest> requests;
    for (const size_t layer : matchingLayers(dump(), m_arguments.layers)) {
        LayerRequest request = requestFor(source(), plan(), layer, depth == ComparedMethods);
        request.exact = m_arguments.exact;
        // Methods that were named, or that stand in for a choice nobody made, are all that is wanted.
        const bool unchosen =
            plan().method.empty() && plan().choicesFor(dump().layers[layer].info.name).method.empty();
        if (depth <= StatisticsOnly) {
            request = {request.view};
        } else if (depth == ComparedMethods && !diagnose && (!m_arguments.compared.empty() || unchosen)) {
            request.methods = plan().compared;
            request.manual.reset();
            request.chosen.clear();
        }
        requests.push_back(std::move(request));
    }
    if (requests.empty())
        throw Error(Cause::NoLayers,
                    fmt::format("No layer of {} matches {}.", dump().title(), join(m_arguments.layers, " or ")));
    return requests;
}

void Run::analyzeLayers(Depth depth, bool diagnose)
{
    const std::vector<LayerRequest> requests = requestsAt(depth, diagnose);
    uint64_t values = 0;
    std::vector<View> views;
    for (const LayerRequest& request : requests) {
        values += dump().layers[request.view.layer].info.storedValues;
        views.push_back(request.view);
    }
    WorkerPool pool(m_arguments.threads);
    ProgressLine progress(values);
    const Analysis analysis{source(), m_methods, pool, heldOut(), {}, &progress.done(), diagnose};
    m_storage =
        depth == SummaryFile ? saveSummary(analysis, views, m_arguments.output) : analyze(analysis, requests);
    m_results = pointersTo(m_storage);
    for (const LayerResult& result : m_storage) {
        if (result.failure)
            m_failures.emplace_back(infoOf(result).name, *result.failure);
    }
}

void Run::warn(Warning warning)
{
    complain("warning", warning.message);
    m_warnings.push_back(std::move(warning));
}

void Run::printJson(Json object, const Failures& failures) const
{
    Json failed = Json::object();
    for (const auto& [layer, failure] : failures)
        appendMember(failed, layer, {{"cause", causeCode(failure.cause)}, {"message", failure.message}});
    object["failed"] = std::move(failed);
    Json& warnings = object["warnings"] = Json::array();
    for (const Warning& warning : m_warnings)
        warnings.push_back({{"code", warning.code}, {"layers", warning.layers}, {"message", warning.message}});
    print(jsonText(object));
}

void Run::deliver(std::string_view content) const
{
    if (!writesFile())
        return print(content);
    writeOutput(m_arguments.output, OutputKind::Export, content, inputFiles());
}

void Run::requireOutputReplaceable(Depth depth) const
{
    if (writesFile())
        requireReplaceable(m_arguments.output, depth == SummaryFile ? OutputKind::Summary : OutputKind::Export,
                           inputFiles());
}

std::vector<Path> Run::inputFiles() const
{
    std::vector<Path> inputs = m_project.side.all();
    for (const Source* source : {m_source.get(), m_heldOut.get()}) {
        if (source)
            std::ranges::copy(filesOf(source->dump()), std::back_inserter(inputs));
    }
    inputs.insert(inputs.end(), m_arguments.inputs.begin(), m_arguments.inputs.end());
    inputs.insert(inputs.end(), m_arguments.plugins.begin(), m_arguments.plugins.end());
    return inputs;
}

ExitStatus Run::finish(const Failures& failures) const
{
    for (const auto& [layer, failure] : failures)
        complain("error", failure.message);
    return failures.empty() ? Done : failures.size() == m_results.size() ? NothingUsable : SomeLayersFailed;
}

} // namespace calibscope::cli
