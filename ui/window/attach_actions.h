#pragma once

#include "ui/workbench/workbench.h"

class QWidget;

namespace calibscope::ui {

/// Asks for the files that are loaded beside a dump.
class AttachActions : public QObject {
    Q_OBJECT

public:
    AttachActions(Workbench& bench, QWidget* window) : m_bench(bench), m_window(window) {}

    void askHeldOut();
    void askPlugin();
    void askImportScales();
    void askSensitivity();
    void askNameMap();
    void askTrace();

private:
    void attach(const std::vector<Path>& paths, const std::function<void(AttachedFiles&, const Path&)>& take);
    void askForJson(const QString& title, Path AttachedFiles::*kind);

    Workbench& m_bench;
    QWidget* m_window;
};

} // namespace calibscope::ui
