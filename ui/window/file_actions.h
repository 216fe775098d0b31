#pragma once

#include "ui/workbench/workbench.h"

class QWidget;

namespace calibscope::ui {

/// Opening, saving and closing the document, with the questions that go with them.
class FileActions : public QObject {
    Q_OBJECT

public:
    FileActions(Workbench& bench, QWidget* window);

    /// A model leads to a question, which any further paths answer: its inputs, and a quantized model.
    void open(const std::vector<Path>& paths);
    void askOpen();
    void askOpenModel();
    /// For the open dump.
    void askModelAndInputs();
    void askOpenFolder();
    void askOpenWithOptions();
    void askReadingOptions();
    void close();

    /// `then` runs only if the project was saved.
    void save(const std::function<void()>& then = {});
    void askSaveAs(const std::function<void()>& then = {});

    /// Runs `proceed` once unsaved changes are saved or given up.
    void afterConsent(const std::function<void()>& proceed);
    /// Says so in the banner if quitting now would drop an export.
    bool holdsBackExit();
    void offerRecovery();

private:
    void saveTo(const Path& file, const std::function<void()>& then);
    void offerToReload();
    /// Reload, overwrite or save elsewhere. `then` runs only if the project was saved.
    void askAboutConflict(const std::function<void()>& then);
    /// Says so in the banner, since leaving the document would give that up.
    bool isSavingModel();
    void offerToLocate(const Project& project, const ProjectFile& file, const QString& message);

    Workbench& m_bench;
    Document& m_document;
    QWidget* m_window;
    ModelSource m_lastModel;
};

} // namespace calibscope::ui
