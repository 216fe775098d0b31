#pragma once

#include "core/project/project.h"
#include "ui/document/focus.h"
#include "ui/document/notice.h"
#include "ui/document/project_file.h"

#include <QUndoStack>

namespace calibscope::ui {

struct Opening;

/// The open project. Only the GUI thread touches it, and every change to the plan goes through `edit`.
class Document : public QObject {
    Q_OBJECT

public:
    Document();
    ~Document() override;

    bool isOpen() const { return m_inputs.source != nullptr; }
    bool isOpening() const { return m_opening.isBusy(); }
    const Inputs& inputs() const { return m_inputs; }
    const Dump& dump() const { return m_inputs.source->dump(); }
    const Project& project() const { return m_project; }
    const Plan& plan() const { return m_project.plan; }
    /// Empty until it is saved.
    const Path& file() const { return m_file.path; }
    const ProjectFile& projectFile() const { return m_file; }
    bool isModified() const { return isOpen() && m_project != m_saved; }
    /// Every file that an output must not replace.
    std::vector<Path> inputFiles() const;

    Calibration& calibration() { return m_calibration; }
    Focus& focus() { return m_focus; }
    QUndoStack& undoStack() { return m_undoStack; }

    /// Dumps, folders, or one project file. If they cannot be opened, the document stays as it was.
    void open(std::vector<Path> paths, const ReadOptions& reading = {});
    /// Opens a project that differs from what `file`, if any, holds: a recovered one, or one whose dump moved.
    void openUnsaved(Project project, ProjectFile file, std::function<void()> then = {});
    /// Reads the files again with these settings, and keeps the choices that still apply.
    void reopen(const ReadOptions& reading, std::vector<Path> heldOut);
    /// Takes other side files. If a new one cannot be read, the document stays as it was.
    void attach(SideFiles files);
    void reload() { reopen(m_project.reading, m_project.heldOut); }
    void close();
    void cancel();
    void resume();

    enum class Conflict { Refuse, Overwrite };
    /// Whether `file` is the project's own, and somebody else has changed it since it was opened or saved.
    bool conflictsWith(const Path& file) const;
    /// Returns false, after a notice, if it could not be written.
    bool save(const Path& file, Conflict conflict = Conflict::Refuse);

    void loadPlugins(const std::vector<Path>& files);

    /// One undo step. Consecutive edits with the same `mergeKey` count as one.
    void edit(const QString& title, const std::function<void(Plan&)>& change, const QString& mergeKey = {});
    /// Makes the range the current layer's choice.
    void setManualRange(Range range, const QString& mergeKey = {});
    void setExcluded(uint64_t sample, bool excluded);

signals:
    void opened();
    void openingChanged();
    void planChanged();
    void saved();
    /// The project's file now holds something else than was opened or saved.
    void fileChanged();
    void noticed(const calibscope::ui::Notice& notice);
    /// A project's dump is not where the project says.
    void dumpMissing(const calibscope::Project& project, const calibscope::ui::ProjectFile& file,
                     const QString& message);

private:
    class PlanChange;

    void startOpening(Opening opening);
    void finishOpening(Opening opening);
    void setInputs(Opening opening, const std::string& layerName);
    void compareImports(const SideFiles& before);
    void addPluginMethods(const std::vector<Method>& methods);
    void setPlan(Plan plan);
    void watchFiles();
    void reportDumpChange(const QString& title);

    Project m_project;
    Project m_saved;
    ProjectFile m_file;
    QByteArray m_reportedDigest; ///< So that `fileChanged` comes once for each change.
    bool m_dumpChangeReported = false;
    std::vector<Path> m_plugins;
    Inputs m_inputs;
    Calibration m_calibration{m_inputs, m_project.plan};
    Focus m_focus{m_inputs, m_project.plan, m_calibration};
    QUndoStack m_undoStack;
    QTimer m_watchTimer;
    JobLane m_opening;
    JobLane m_watching;
    JobLane m_pluginLoading;
};

} // namespace calibscope::ui
