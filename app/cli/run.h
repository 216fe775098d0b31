#pragma once

#include "app/cli/arguments.h"
#include "app/cli/budget.h"
#include "core/base/json.h"
#include "core/session/overview.h"
#include "core/session/precision_comparison.h"

namespace calibscope::cli {

/// What every command that reads a dump does: open it, analyse its layers, and say what went wrong.
class Run {
public:
    enum Depth { SummaryFile, StatisticsOnly, ChosenMethod, ComparedMethods };

    Run(const Arguments& arguments, Depth depth, bool diagnose = false);

    const Session& session() const { return m_session; }
    const Dump& dump() const { return m_session.dump(); }
    const Results& results() const { return m_results; }
    const Overview& overview() const { return m_overview; }
    /// Those of the overview's warnings that come from the flags.
    const std::vector<Warning>& flagWarnings() const { return m_flagWarnings; }
    const LayerInfo& infoOf(const LayerResult& result) const { return dump().infoOf(result.layer()); }

    /// Empty without a budget.
    std::optional<PlannerRecord> planner() const;
    /// Throws UsageError if the session lacks what --sort goes by.
    void checkSortKey() const;
    /// Works out what each finding's remedy would gain.
    void predictRemedies();
    PrecisionComparison comparePrecisions() const;

    /// On standard error now, and in the JSON.
    void warn(Warning warning);
    /// Adds "failed" and "warnings", and prints the object.
    void printJson(Json object) const { printJson(std::move(object), m_overview.failures); }
    void printJson(Json object, const Failures& failures) const;
    /// The same, after the member "layers". Each is printed as it is made, since all at once take several times
    /// the memory of their results.
    void printLayersJson(const Results& results, const std::function<Json(const LayerResult&)>& describe,
                         Json rest) const;
    /// To the output file, or else to standard output.
    void deliver(std::string_view content) const;
    /// If it was asked for.
    void saveProject() const;

    /// Reports the layers that could not be read.
    ExitStatus finish() const { return finish(m_overview.failures); }
    ExitStatus finish(const Failures& failures) const;

private:
    Session open();
    std::vector<LayerId> namedLayers() const;
    std::vector<LayerRequest> requests(bool diagnose) const;
    Results analyzeLayers(bool diagnose);
    void reportWarnings();
    Json withProblems(Json object, const Failures& failures) const;
    bool writesFile() const { return !m_arguments.output.empty() && m_arguments.output != "-"; }
    void requireOutputReplaceable() const;

    const Arguments& m_arguments;
    Depth m_depth;
    std::vector<Path> m_inputFiles; ///< An output must not replace these.
    std::vector<Warning> m_flagWarnings;
    std::optional<Budget> m_budget;
    Session m_session;
    std::optional<Planned> m_planned;
    bool m_isWithinBudget = true;
    Results m_results;
    Overview m_overview;
};

} // namespace calibscope::cli
