#pragma once

#include "core/graph/layer_names.h"
#include "ui/document/alternatives.h"
#include "ui/document/forecast.h"
#include "ui/document/project_file.h"

#include <QUndoStack>

namespace calibscope::ui {

/// The open session, its results and its undo history. Only the GUI thread touches it. Opening and saving are in
/// ui/workbench.
class Document : public QObject {
    Q_OBJECT

public:
    Document();
    ~Document() override;

    bool isOpen() const { return m_session.has_value(); }
    /// These two need it to be open.
    const Session& session() const { return *m_session; }
    const Dump& dump() const { return m_session->dump(); }
    const ShortNames& names() const { return m_names; }
    /// Ready to be shown.
    QString shortNameOf(LayerId layer) const;
    /// The default one while nothing is open.
    const Plan& plan() const;
    /// Null if there is none, or nothing is open.
    const Trace* trace() const { return isOpen() ? m_session->attachments().trace() : nullptr; }
    /// With the plugins' methods, which outlast a session.
    const MethodRegistry& methods() const { return m_methods; }
    const std::shared_ptr<WorkerPool>& pool() const { return m_pool; }

    /// Its path is empty until it is saved.
    const ProjectFile& file() const { return m_file; }
    bool isModified() const;

    Calibration& calibration() { return m_calibration; }
    Focus& focus() { return m_focus; }
    const Forecast& forecast() const { return m_forecast; }
    Alternatives& alternatives() { return m_alternatives; }
    /// Null unless the layer has a result for the plan as it is now.
    const LayerResult* freshResult(LayerId layer) const;
    QUndoStack& undoStack() { return m_undoStack; }

    /// `asSaved` is what the file holds, or how a dump opens by default. Recovered work has none.
    void open(Session session, ProjectFile file, std::optional<Project> asSaved);
    /// Takes a new reading of the same project. The current layer stays, and so does the history if it still
    /// applies.
    void reopen(Session session);
    void close();
    void markSaved(ProjectFile file);
    void cancel();
    void resume();

    /// One undo step. Consecutive edits with the same `mergeKey` count as one.
    void edit(const QString& title, const std::function<void(PlanEditor&)>& change, const QString& mergeKey = {});
    void editPlan(const QString& title, const std::function<void(Plan&)>& change);
    /// Makes the range the current layer's choice.
    void setManualRange(Range range, const QString& mergeKey = {});
    /// Within an edit. Where alpha was chosen automatically it is fixed, since the range is in its units.
    void setRange(PlanEditor& editor, Layers layers, Range range) const;
    void setExcluded(uint64_t sample, bool excluded);

    /// One undo step, in which new imports become candidates and the plan forgets those that are gone. A first
    /// import also gives its schemes to a plan that has no choices yet.
    void attach(const QString& title, const Attachments& attachments);
    /// One undo step back to an earlier plan, which may have been made before the dump changed.
    void restore(const QString& title, const Attachments& attachments, Plan earlier, uint64_t formerSampleCount);
    void setModel(ModelSource model);
    void setHeldOut(HeldOut heldOut);
    /// They replace custom methods of the same ids, and are compared.
    void addMethods(const std::vector<Method>& methods);

signals:
    /// Another dump, or none. `changed` follows.
    void opened();
    void changed();
    /// The held-out dump too. `changed` follows.
    void attachmentsChanged();
    void saved();
    /// An edit cannot be made, and why.
    void refused(const QString& reason);
    /// Which choices an edit has dropped. It is empty after an undo, which brings them back.
    void dropped(const QString& message);

private:
    class Step;

    void replaceDump(std::optional<Session> session, const std::string& layerName);
    void setSession(Session session);

    std::optional<Session> m_session;
    ShortNames m_names;
    MethodRegistry m_methods;
    std::shared_ptr<WorkerPool> m_pool;
    ProjectFile m_file;
    std::optional<Project> m_saved;
    Calibration m_calibration{m_session, m_pool};
    Focus m_focus{m_session, m_pool};
    Forecast m_forecast{m_session, m_calibration, m_focus};
    Alternatives m_alternatives{m_session, m_pool, m_calibration};
    QUndoStack m_undoStack;
};

/// Someone who loads a plugin wants to see its methods.
void compareCustomMethods(Plan& plan, const MethodRegistry& methods);

} // namespace calibscope::ui
