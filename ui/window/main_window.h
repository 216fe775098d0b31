#pragma once

#include "ui/window/attach_actions.h"
#include "ui/window/export_actions.h"
#include "ui/window/file_actions.h"

#include <QMainWindow>

class QStackedWidget;
class QToolBar;

namespace calibscope::ui {

class Workspace;

class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    MainWindow();
    ~MainWindow() override;

    Workbench& bench() { return m_bench; }
    FileActions& files() { return m_files; }

protected:
    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    /// An action that needs an open document.
    QAction* addCommand(QMenu* menu, const QString& title, const QKeySequence& keys,
                        const std::function<void()>& run);
    void addFileMenu();
    void addEditMenu();
    void addViewMenu();
    void addCalibrationMenus();
    void addHelpMenu();
    void showDocument();

    Workbench m_bench;
    Document& m_document = m_bench.document;
    FileActions m_files{m_bench, this};
    AttachActions m_attachments{m_bench, this};
    ExportActions m_exports{m_bench, this};
    QStackedWidget* m_pages;
    Workspace* m_workspace;
    QToolBar* m_toolBar;
    QAction* m_export = nullptr;
    QAction* m_quantize = nullptr;
    QList<QAction*> m_needDocument;
    bool m_mayClose = false;
};

} // namespace calibscope::ui
