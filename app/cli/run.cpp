#include "app/cli/run.h"

#include "app/cli/advice.h"
#include "app/cli/output.h"
#include "app/cli/setup.h"
#include "core/analysis/save_summary.h"
#include "core/base/text.h"
#include "core/session/output.h"
#include "core/tensors/capture_warnings.h"

#include <fmt/core.h>

#include <utility>

namespace calibscope::cli {
namespace {

Path resolved(const Path& path)
{
    std::error_code ignored;
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path), ignored);
}

} // namespace

Run::Run(const Arguments& arguments, Depth depth, bool diagnose)
    : m_arguments(arguments), m_depth(depth), m_budget(budgetOf(arguments)), m_session(open())
{
    // Only now are all the files known that the inputs stand for.
    std::ranges::copy(m_session.inputFiles(), std::back_inserter(m_inputFiles));
    requireOutputReplaceable();
    m_results = analyzeLayers(diagnose);
    m_overview = overviewOf(m_session, m_results);
    reportWarnings();
    if (m_planned)
        m_isWithinBudget = reportOn(*m_budget, *m_planned);
}

std::optional<PlannerRecord> Run::planner() const
{
    return m_planned ? std::optional(m_planned->record) : std::nullopt;
}

void Run::checkSortKey() const
{
    if (m_arguments.sort == "harm" && m_session.attachments().sensitivity().empty())
        throw UsageError("--sort harm needs a --sensitivity file.");
    if (m_arguments.sort == "error" && !m_session.predicts())
        throw UsageError("--sort error needs a dump with importance, or a --sensitivity file.");
}

void Run::predictRemedies()
{
    WorkerPool pool(m_arguments.threads);
    ProgressLine line;
    calibscope::predictRemedies(m_session, m_results, m_overview.findings, {pool, {}, &line.progress()});
}

PrecisionComparison Run::comparePrecisions() const
{
    WorkerPool pool(m_arguments.threads);
    ProgressLine line;
    return calibscope::comparePrecisions(m_session, namedLayers(), {pool, {}, &line.progress()});
}

Session Run::open()
{
    const MethodRegistry methods = registryFor(m_arguments);
    GivenProject project = projectFor(m_arguments, methods, m_flagWarnings);
    m_inputFiles = project.attached.all();
    m_inputFiles.insert(m_inputFiles.end(), m_arguments.inputs.begin(), m_arguments.inputs.end());
    m_inputFiles.insert(m_inputFiles.end(), m_arguments.plugins.begin(), m_arguments.plugins.end());
    if (m_arguments.measured)
        m_inputFiles.emplace_back(*m_arguments.measured);
    requireOutputReplaceable();
    if (m_depth <= StatisticsOnly) {
        project.heldOut.clear();
        project.attached = {};
    }
    return sessionFor(m_arguments, std::move(project), methods, m_flagWarnings);
}

std::vector<LayerId> Run::namedLayers() const
{
    std::vector<LayerId> layers = m_session.graph().matching(m_arguments.layers);
    if (layers.empty())
        throw Error(Cause::NoLayers,
                    fmt::format("No layer of {} matches {}.", dump().title(), join(m_arguments.layers, " or ")));
    return layers;
}

std::vector<LayerRequest> Run::requests(bool diagnose) const
{
    std::vector<LayerRequest> requests;
    for (const LayerId layer : namedLayers()) {
        LayerRequest request = m_session.requestFor(layer, m_depth == ComparedMethods);
        request.exact = m_arguments.exact;
        request.diagnose = diagnose;
        // Methods that were named, or that stand in for a choice nobody made, are all that is wanted.
        const bool onlyCompares = m_depth == ComparedMethods && !diagnose &&
                                  (!m_arguments.compared.empty() || !m_session.units().hasChosenMethod(layer));
        if (onlyCompares && request.unit.scheme.isCalibrated()) {
            request.proposers.resize(m_session.plan().compared.size());
            request.unit.choice = {};
        }
        requests.push_back(m_depth <= StatisticsOnly ? LayerRequest::statisticsOf(request.slice)
                                                     : std::move(request));
    }
    return requests;
}

Results Run::analyzeLayers(bool diagnose)
{
    WorkerPool pool(m_arguments.threads);
    ProgressLine line;
    const Job job{pool, {}, &line.progress()};
    if (m_budget) {
        m_planned = planWithin(*m_budget, m_session, namedLayers(), job);
        m_session = m_planned->session;
        return analyzeAgain(m_session.activations(), requests(diagnose), job, m_planned->known, std::equal_to());
    }
    const std::vector<LayerRequest> wanted = requests(diagnose);
    if (m_depth != SummaryFile)
        return analyze(m_session.activations(), wanted, job);
    std::vector<LayerSlice> slices;
    std::ranges::transform(wanted, std::back_inserter(slices), &LayerRequest::slice);
    return saveSummary(m_session.activations(), slices, m_arguments.output, job);
}

void Run::reportWarnings()
{
    std::vector<Warning>& warnings = m_overview.warnings;
    // One summary for each rank is how the work is shared. Whoever opens them is told of those that are missing.
    if (m_depth == SummaryFile && !m_session.activations().stored() && dump().inputs.size() == 1)
        std::erase_if(warnings, [](const Warning& warning) { return warning.code == ranksMissingCode; });
    std::ranges::move(unmatchedPatterns(m_arguments, m_session), std::back_inserter(m_flagWarnings));
    std::ranges::copy(m_flagWarnings, std::back_inserter(warnings));
    for (const Warning& warning : warnings)
        complain("warning", trimmed(warning.message + " " + flagsFor(warning, dump().options)));
    std::vector<std::string> others;
    for (const Path& path : dump().otherFiles())
        others.push_back(path.string());
    if (!others.empty())
        complain("note", fmt::format("{} also reads data from {}.", dump().title(), listOfNames(others, 10)));
}

void Run::warn(Warning warning)
{
    complain("warning", warning.message);
    m_overview.warnings.push_back(std::move(warning));
}

Json Run::withProblems(Json object, const Failures& failures) const
{
    Json failed = Json::object();
    for (const auto& [layer, failure] : failures)
        appendMember(failed, layer, {{"cause", causeCode(failure.cause)}, {"message", failure.message}});
    object["failed"] = std::move(failed);
    Json& warnings = object["warnings"] = Json::array();
    for (const Warning& warning : m_overview.warnings)
        warnings.push_back({{"code", warning.code}, {"layers", warning.layers}, {"message", warning.message}});
    return object;
}

void Run::printJson(Json object, const Failures& failures) const
{
    print(jsonText(withProblems(std::move(object), failures)));
}

void Run::printLayersJson(const Results& results, const std::function<Json(const LayerResult&)>& describe,
                          Json rest) const
{
    constexpr std::string_view opening = "{\n  \"layers\": {";
    constexpr std::string_view closing = "\n  }\n}\n";
    print(opening);
    bool isFirst = true;
    for (const SharedResult& result : results) {
        if (result->failure)
            continue;
        // Written at its place in a document, for the indentation.
        Json document;
        document["layers"][infoOf(*result).name] = describe(*result);
        const std::string text = jsonText(document);
        print((std::exchange(isFirst, false) ? "" : ",") +
              text.substr(opening.size(), text.size() - opening.size() - closing.size()));
    }
    print((isFirst ? "}," : "\n  },") + jsonText(withProblems(std::move(rest), m_overview.failures)).substr(1));
}

void Run::deliver(std::string_view content) const
{
    if (!writesFile())
        return print(content);
    writeOutput(m_arguments.output, OutputKind::Export, content, m_inputFiles);
}

void Run::requireOutputReplaceable() const
{
    if (writesFile())
        requireReplaceable(m_arguments.output, m_depth == SummaryFile ? OutputKind::Summary : OutputKind::Export,
                           m_inputFiles);
    if (!m_arguments.savedProject)
        return;
    const std::string& project = *m_arguments.savedProject;
    if (project.empty() || project == "-")
        throw UsageError("--save-project needs a file name, because a project stores paths relative to itself.");
    if (writesFile() && resolved(project) == resolved(m_arguments.output))
        throw UsageError("--save-project and -o name the same file.");
    requireReplaceable(project, OutputKind::Project, m_inputFiles);
}

void Run::saveProject() const
{
    if (!m_arguments.savedProject)
        return;
    const Path path = *m_arguments.savedProject;
    writeOutput(path, OutputKind::Project,
                projectText(m_session.project(), std::filesystem::absolute(path).parent_path()), m_inputFiles);
}

ExitStatus Run::finish(const Failures& failures) const
{
    for (const auto& [layer, failure] : failures)
        complain("error", failure.message);
    if (failures.empty())
        return m_isWithinBudget ? Done : OverBudget;
    return failures.size() == m_results.size() ? NothingUsable : SomeLayersFailed;
}

} // namespace calibscope::cli
