#pragma once

#include "ui/workbench/workbench.h"

class QWidget;

namespace calibscope::ui {

class Figure;

/// Asks where each kind of result goes.
class ExportActions : public QObject {
    Q_OBJECT

public:
    ExportActions(Workbench& bench, QWidget* window) : m_bench(bench), m_window(window) {}

    void askExport();
    void askReport();
    void askSaveSummary();
    void askSavePlot(Figure& figure);
    void askSaveModel();

private:
    void exportAs(const Path& file, const ScaleFormat& format);

    Workbench& m_bench;
    QWidget* m_window;
};

} // namespace calibscope::ui
