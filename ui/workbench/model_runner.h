#pragma once

#include "ui/jobs/python_lane.h"
#include "ui/workbench/attacher.h"
#include "ui/workbench/run_folder.h"
#include "ui/workbench/runs.h"

namespace calibscope::ui {

/// All that needs the model itself, and so a Python child. It does one thing at a time.
class ModelRunner : public QObject {
    Q_OBJECT

public:
    ModelRunner(Document& document, Opener& opener, Attacher& attacher, Runs& runs, Notices& notices);

    /// Captures the dump and opens it or, without one in the order, gives the open dump that model.
    void open(const CaptureOrder& order);
    /// Builds and measures the plan's model, once all layers are calibrated.
    void quantize();
    /// Imports its scales and, with the float model, traces and measures it.
    void inspect(const Path& quantized);
    void trace(const Run& run);
    void save(const Run& run, const Path& output);
    /// One undo step.
    void restorePlanOf(const Run& run);
    void cancel();
    /// The last request again, as after another Python was chosen.
    void retry();

    bool isBusy() const { return m_awaitsCalibration || m_writer.isBusy() || m_python.isBusy(); }
    bool hasModel() const { return m_document.isOpen() && m_document.session().inputs().model; }
    PythonLane& python() { return m_python; }

signals:
    /// Whether it is busy, or how far it has come.
    void changed();
    void quantizing();
    void measured();
    void inspecting();
    void traced();
    void saved(const QString& message);
    void logRequested(const QString& log);
    void pythonRequested();

private:
    /// Says so if it is busy.
    bool mayStart();
    /// `failure` starts the message if it fails: "Nothing was quantized".
    void ask(const QString& failure, const QJsonObject& request, const QString& folder,
             const PythonLane::Done& done);
    void finishOpening(const CaptureOrder& order, const QStringList& warnings);
    void exportPlan();
    void addRun(Run run, const QJsonObject& result);
    void inspect(const Inspection& inspection, const QString& step);
    void report(const PythonFailure& failure);
    void warn(const QStringList& warnings);
    Path resultFile(const std::string& stem, std::string_view extension) const;
    const ModelSource& model() const { return m_document.session().inputs().model; }
    QString runFolder();

    Document& m_document;
    Opener& m_opener;
    Attacher& m_attacher;
    Runs& m_runs;
    Notices& m_notices;
    std::optional<RunFolder> m_folder;
    bool m_awaitsCalibration = false;
    QString m_failure;
    std::function<void()> m_again;
    JobLane m_writer;
    PythonLane m_python;
};

} // namespace calibscope::ui
