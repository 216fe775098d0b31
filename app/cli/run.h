#pragma once

#include "app/cli/arguments.h"
#include "core/base/json.h"
#include "core/formats/side_data.h"
#include "core/project/overview.h"

namespace calibscope::cli {

using Failures = std::vector<std::pair<std::string, Failure>>;

/// What every command that reads a dump does: open it, analyse its layers, and say what went wrong.
class Run {
public:
    enum Depth { SummaryFile, StatisticsOnly, ChosenMethod, ComparedMethods };

    Run(const Arguments& arguments, Depth depth, bool diagnose = false);

    const Source& source() const { return *m_source; }
    const Source* heldOut() const { return m_heldOut.get(); }
    const Dump& dump() const { return m_source->dump(); }
    const Plan& plan() const { return m_project.plan; }
    const SideData& side() const { return m_side; }
    const Results& results() const { return m_results; }
    const LayerInfo& infoOf(const LayerResult& result) const { return calibscope::infoOf(dump(), result); }

    /// On standard error now, and in the JSON.
    void warn(Warning warning);
    /// Adds "failed" and "warnings", and prints the object.
    void printJson(Json object) const { printJson(std::move(object), m_failures); }
    void printJson(Json object, const Failures& failures) const;
    /// To the output file, or else to standard output.
    void deliver(std::string_view content) const;

    /// The layers that could not be read.
    const Failures& failures() const { return m_failures; }
    /// Reports those.
    ExitStatus finish() const { return finish(m_failures); }
    ExitStatus finish(const Failures& failures) const;

private:
    std::optional<Warning> openHeldOut();
    void loadSideFiles();
    std::vector<LayerRequest> requestsAt(Depth depth, bool diagnose) const;
    void analyzeLayers(Depth depth, bool diagnose);
    bool writesFile() const { return !m_arguments.output.empty() && m_arguments.output != "-"; }
    void requireOutputReplaceable(Depth depth) const;
    /// Every file that an output must not replace.
    std::vector<Path> inputFiles() const;

    const Arguments& m_arguments;
    MethodRegistry m_methods;
    Project m_project;
    std::unique_ptr<Source> m_source;
    std::unique_ptr<Source> m_heldOut;
    SideData m_side;
    std::vector<LayerResult> m_storage;
    Results m_results;
    Failures m_failures;
    std::vector<Warning> m_warnings;
};

} // namespace calibscope::cli
