#include "ui/views/planner_view.h"

#include "core/base/numbers.h"
#include "core/report/presentation.h"
#include "core/session/what_if.h"
#include "ui/common/text.h"
#include "ui/common/widgets.h"
#include "ui/document/document.h"
#include "ui/models/text_table_model.h"
#include "ui/plots/planner_plot.h"

#include <QBoxLayout>
#include <QLineEdit>
#include <QPushButton>
#include <QTreeView>

#include <ranges>

namespace calibscope::ui {
namespace {

enum Column { NameColumn, ShareColumn, ErrorColumn };

std::vector<TextTableModel::Heading> headings()
{
    return {{QObject::tr("Layers to keep at higher precision, the best gain first"),
             QObject::tr("Click one to select it and all above it."), Qt::AlignLeft},
            {QObject::tr("MACs"),
             QObject::tr("The share of the multiply-accumulates at higher precision, down to here.")},
            {QObject::tr("Output error"), shown(predictionMeaning)}};
}

/// In percent, with or without the sign. Empty for no limit. Throws UsageError.
std::optional<double> limitIn(const QLineEdit* field, double most)
{
    const QString text = field->text().trimmed();
    if (text.isEmpty())
        return std::nullopt;
    return parseFraction((text.endsWith('%') ? text : text + '%').toStdString(), "", most);
}

} // namespace

PlannerView::PlannerView(Document& document)
    : View(document),
      m_plot(new PlannerPlot(document)),
      m_moves(new TextTableModel(headings(), this)),
      m_table(makeTable(tr("Planner moves"), m_moves)),
      m_verdict(named(new TextLabel(TextLabel::Wrapped), tr("Planner verdict"))),
      m_maxError(named(new QLineEdit, tr("Maximum error"),
                       tr("The predicted error that the model may have, in percent"))),
      m_maxShare(named(new QLineEdit, tr("Maximum MACs"),
                       tr("The share of the MACs that may run at higher precision, in percent"))),
      m_apply(makeButton(tr("Apply plan"), this, [this] { apply(); }))
{
    title()->setText(tr("Output error against the MACs at higher precision"));
    subtitle()->setText(tr("Drag along the curve, or type a budget. Your own schemes and ranges stay."));
    m_table->setSelectionMode(QAbstractItemView::NoSelection);
    fitColumn(m_table, ShareColumn, "100.0% ");
    fitColumn(m_table, ErrorColumn, "<0.001%");
    // Its height is fixed, so that the curve does not move under a drag.
    m_verdict->setFixedHeight(2 * fontMetrics().lineSpacing() + 4);
    auto* below = new QVBoxLayout;
    below->setContentsMargins(10, 0, 10, 0);
    below->addWidget(m_table, 1);
    below->addWidget(m_verdict);
    body()->addWidget(m_plot, 3);
    body()->addLayout(below, 2);

    for (QLineEdit* field : {m_maxError, m_maxShare}) {
        field->setPlaceholderText(tr("any"));
        field->setMaximumWidth(fontMetrics().horizontalAdvance("0.0001%") + 16);
        controls()->addWidget(new QLabel(field == m_maxError ? tr("Max. error") : tr("Max. MACs")));
        controls()->addWidget(field);
        connect(field, &QLineEdit::textEdited, this, &PlannerView::takeTypedBudget);
    }
    controls()->addStretch();
    controls()->addWidget(m_apply);

    connect(m_plot, &PlannerPlot::picked, this, &PlannerView::pick);
    onRowChosen(m_table, this, [this](size_t row) { pick(row + 1); });
    connect(&document.alternatives(), &Alternatives::plannerChanged, this, &PlannerView::refresh);
    connect(&document, &Document::opened, this, &PlannerView::forgetBudget);
}

void PlannerView::showEvent(QShowEvent*)
{
    document().alternatives().setPlannerWanted(true);
    refresh();
}

void PlannerView::hideEvent(QHideEvent*)
{
    document().alternatives().setPlannerWanted(false);
}

void PlannerView::pick(size_t point)
{
    const double share = document().alternatives().planner()->curve()[point].share;
    m_budget = Budget{.maxShare = share};
    m_complaint.clear();
    m_maxError->clear();
    m_maxShare->setText(shown(formatNumber(100 * share, 3)) + '%');
    refresh();
    m_table->scrollTo(m_moves->index(std::max(static_cast<int>(point) - 1, 0), 0));
}

void PlannerView::takeTypedBudget()
{
    m_budget.reset();
    m_complaint.clear();
    try {
        if (const Budget typed{limitIn(m_maxError, HUGE_VAL), limitIn(m_maxShare, 1)};
            typed.maxError || typed.maxShare)
            m_budget = typed;
    } catch (const UsageError&) {
        m_complaint = tr("A budget is a percentage, such as 2.5%. That of the MACs is at most 100%.");
    }
    refresh();
}

void PlannerView::forgetBudget()
{
    m_maxError->clear();
    m_maxShare->clear();
    takeTypedBudget();
}

void PlannerView::refresh()
{
    if (!isVisible())
        return;
    const Alternatives& alternatives = document().alternatives();
    const Planner* planner = alternatives.planner();
    for (QWidget* widget : std::array<QWidget*, 2>{m_table, m_verdict})
        widget->setVisible(planner != nullptr);
    for (QLineEdit* field : {m_maxError, m_maxShare})
        field->setEnabled(planner != nullptr);
    if (!planner)
        return m_apply->setEnabled(false);

    const FallbackPoint applied = planner->with(plannedLayers(document().session()));
    m_picked = m_budget ? planner->within(*m_budget) : applied;
    m_plot->mark(applied, m_picked);
    listMoves(*planner);
    m_verdict->setText(m_complaint.isEmpty() ? verdictOn(applied) : m_complaint);
    m_apply->setEnabled(alternatives.isPlannerFresh() && m_picked.layers != applied.layers);
}

void PlannerView::listMoves(const Planner& planner)
{
    const std::set<LayerId> picked(m_picked.layers.begin(), m_picked.layers.end());
    std::vector<TextTableModel::Row> rows;
    for (const FallbackPoint& point : planner.curve() | std::views::drop(1)) {
        rows.push_back({.cells = {document().shortNameOf(point.layers[0]), shown(workText(point.share)),
                                  shown(errorText(point.error))},
                        .tip = shown(document().dump().infoOf(point.layers[0]).name),
                        .chosen = picked.contains(point.layers[0]),
                        .bars = {{ErrorColumn, point.error / planner.curve()[0].error}}});
    }
    m_moves->setRows(std::move(rows));
}

QString PlannerView::verdictOn(const FallbackPoint& applied) const
{
    const Fallback fallback = document().plan().fallback();
    const QString error = shown(m_picked.layers == applied.layers ? errorText(applied.error)
                                                                  : gainText(applied.error, m_picked.error));
    QString text = m_picked.layers.empty() ? tr("No layer gets higher precision: predicted error %1.").arg(error)
                                           : (fallback.toFloat ? tr("%1 in float: predicted error %2.")
                                                               : tr("%1 in 16 bits: predicted error %2."))
                                                 .arg(shown(counted(m_picked.layers.size(), "layer")), error);
    if (m_budget && m_picked.error > m_budget->maxError.value_or(HUGE_VAL))
        text += tr(" An error of %1 cannot be met.").arg(shown(errorText(*m_budget->maxError)));
    else if (!m_picked.layers.empty() && !fallback.toFloat && !fallback.costOf16Bits.empty())
        text += ' ' + shown(fallback.costOf16Bits) + '.';
    return text;
}

void PlannerView::apply()
{
    const std::vector<LayerId> layers = m_picked.layers;
    document().edit(tr("Apply mixed precision"), [&](PlanEditor& editor) { editor.setPlanned(layers); });
}

} // namespace calibscope::ui
