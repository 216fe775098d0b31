#pragma once

#include "core/plan/planner.h"
#include "ui/views/view.h"

class QLineEdit;
class QPushButton;
class QTreeView;

namespace calibscope::ui {

class PlannerPlot;
class TextTableModel;

/// Which layers leave 8 bits, chosen on the planner's curve or by a budget, and applied as one edit.
class PlannerView : public View {
    Q_OBJECT

public:
    explicit PlannerView(Document& document);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    void pick(size_t point);
    void takeTypedBudget();
    void forgetBudget();
    void refresh();
    void listMoves(const Planner& planner);
    QString verdictOn(const FallbackPoint& applied) const;
    void apply();

    PlannerPlot* m_plot;
    TextTableModel* m_moves;
    QTreeView* m_table;
    TextLabel* m_verdict;
    QLineEdit* m_maxError;
    QLineEdit* m_maxShare;
    QPushButton* m_apply;
    std::optional<Budget> m_budget; ///< Without one, the plan's present choice is shown.
    QString m_complaint;            ///< About what was typed.
    FallbackPoint m_picked;
};

} // namespace calibscope::ui
