#pragma once

#include "ui/views/view.h"

class QPushButton;
class QTreeView;

namespace calibscope::ui {

class RunFigures;
class TextTableModel;
struct Workbench;

/// What the quantized models really do: the selected run's figures and worst inputs, and all runs side by side.
class ModelView : public View {
    Q_OBJECT

public:
    explicit ModelView(Workbench& bench);

signals:
    void inputOpened();
    void saveRequested();

private:
    void refresh();
    void listRuns();
    void listWorstInputs();

    Workbench& m_bench;
    RunFigures* m_figures;
    TextLabel* m_warnings;
    TextTableModel* m_runs;
    QTreeView* m_runTable;
    TextTableModel* m_inputs;
    QTreeView* m_inputTable;
    std::vector<size_t> m_worstInputs;
    QPushButton* m_restore;
    QPushButton* m_trace;
    QPushButton* m_save;
};

} // namespace calibscope::ui
