#pragma once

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

    Document& document() { return m_document; }
    Exporter& exporter() { return m_files.exporter(); }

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

    Document m_document;
    FileActions m_files{m_document, this};
    QStackedWidget* m_pages;
    Workspace* m_workspace;
    QToolBar* m_toolBar;
    QAction* m_export = nullptr;
    QList<QAction*> m_needDocument;
    bool m_mayClose = false;
};

} // namespace calibscope::ui
