#pragma once

#include "core/session/precision_comparison.h"
#include "ui/jobs/job_lane.h"
#include "ui/views/view.h"

#include <QTimer>

class QPushButton;
class QTreeView;

namespace calibscope::ui {

class PrecisionPlot;
class TextTableModel;

/// The precisions side by side, for the current layer and for the network. They take several passes over the dump,
/// so they are compared only while the view shows.
class PrecisionsView : public View {
    Q_OBJECT

public:
    explicit PrecisionsView(Document& document);

    bool isBusy() const { return m_lane.isBusy(); }

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    void compare();
    void showProgress();
    void refresh();
    std::optional<size_t> picked() const;
    void use(bool forAll);

    PrecisionPlot* m_plot;
    TextTableModel* m_rows;
    QTreeView* m_table;
    QPushButton* m_useHere;
    QPushButton* m_useEverywhere;
    std::shared_ptr<const PrecisionComparison> m_comparison;
    bool m_isFresh = false;
    std::shared_ptr<Progress> m_progress;
    QTimer m_ticker;
    JobLane m_lane;
};

} // namespace calibscope::ui
