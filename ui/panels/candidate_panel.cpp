#include "ui/panels/candidate_panel.h"

#include "core/base/numbers.h"
#include "core/report/presentation.h"
#include "ui/common/text.h"
#include "ui/common/widgets.h"
#include "ui/document/document.h"
#include "ui/models/text_table_model.h"
#include "ui/panels/layer_recipe_panel.h"
#include "ui/panels/scheme_editor.h"
#include "ui/panels/section.h"
#include "ui/workbench/notices.h"

#include <QGridLayout>
#include <QHeaderView>
#include <QLineEdit>
#include <QPushButton>
#include <QTreeView>

#include <cfloat>
#include <ranges>

namespace calibscope::ui {
namespace {

enum Column { MethodColumn, RangeColumn, SqnrColumn, ClippedColumn, ErrorColumn };
constexpr int mostRowsShown = 10;

std::vector<TextTableModel::Heading> headings()
{
    return {{QObject::tr("Method"), QObject::tr("Click one to choose it for this layer. * marks one with a note."),
             Qt::AlignLeft},
            {QObject::tr("Range"), QObject::tr("Values outside it are clipped.")},
            {QObject::tr("SQNR"),
             QObject::tr("Signal to quantization noise, in dB; 6 dB is one bit. ") + shown(sqnrCaveat)},
            {QObject::tr("Clipped"), QObject::tr("The share of the values that lie outside the range.")},
            {QObject::tr("Error"), shown(predictionMeaning)}};
}

QStringList linesAbout(const Candidate& candidate)
{
    QStringList lines;
    if (candidate.hasNumbers()) {
        const Metrics& metrics = candidate.metrics;
        lines << (candidate.dynamic
                      ? QObject::tr("Scale %1, computed at run time").arg(shown(scaleText(candidate)))
                  : candidate.regions ? shown(scaleText(candidate))
                                      : QObject::tr("Scale %1, zero point %2")
                                            .arg(shown(scaleText(candidate)))
                                            .arg(candidate.quantizer.zeroPoint));
        if (metrics.mse() > 0) {
            lines << QObject::tr("%1 %2, %3 of it from clipping")
                         .arg(metrics.exact ? QObject::tr("Measured MSE") : QObject::tr("MSE"),
                              shown(formatNumber(metrics.mse(), 3)),
                              shown(formatShare(metrics.clippingMse / metrics.mse())));
        }
        if (metrics.predicted && metrics.predicted->squared() > 0) {
            lines << QObject::tr("Output error %1, with %2 clipped")
                         .arg(shown(predictionText(metrics.predicted)), shown(formatShare(metrics.clipped)));
            if (metrics.predicted->unreliable)
                lines << QObject::tr("Unreliable: large values are clipped.");
        }
        if (candidate.heldOut) {
            lines << QObject::tr("Held-out: %1 dB, %2 clipped")
                         .arg(shown(sqnrText(*candidate.heldOut)), shown(formatShare(candidate.heldOut->clipped)));
        }
    }
    for (const std::string& remark : remarksOn(candidate))
        lines << shown(remark);
    return lines;
}

QString whyFloat(const LayerDetail& detail)
{
    if (!detail.result.unit().isFloatByPlacement())
        return QObject::tr("This layer is kept in floating point.");
    if (detail.info.kernel.role == KernelRole::Table)
        return QObject::tr("Compute placement leaves these rows of an embedding table in floating point. The "
                           "choice of weights is for the table itself.");
    return QObject::tr("No integer kernel reads this tensor, so it stays float. The operator that computes it may "
                       "still run in integers.");
}

} // namespace

CandidatePanel::CandidatePanel(Document& document, Notices& notices)
    : m_document(document),
      m_notices(notices),
      m_model(new TextTableModel(headings(), this)),
      m_table(makeTable(tr("Candidates"), m_model)),
      m_min(named(makeField(), tr("Range minimum"), tr("Type a number to set the range by hand"))),
      m_max(named(makeField(), tr("Range maximum"), m_min->toolTip())),
      m_scheme(new SchemeEditor(tr("Layer"), true)),
      m_explanation(named(new TextLabel(TextLabel::Wrapped), tr("Chosen candidate"))),
      m_toSelection(makeButton(tr("Apply to selected"), this, [this] { applyToSelection(); })),
      m_toAll(makeButton(tr("Apply to all"), this, [this] { applyToAll(); }))
{
    m_table->setSelectionMode(QAbstractItemView::NoSelection);
    m_table->setIconSize({14, 14});

    fitColumn(m_table, SqnrColumn, "exact");
    fitColumn(m_table, ClippedColumn, "<0.0001%");
    m_table->header()->setSectionResizeMode(ErrorColumn, QHeaderView::ResizeToContents);
    m_table->header()->setSectionResizeMode(RangeColumn, QHeaderView::ResizeToContents);
    m_toSelection->setToolTip(
        tr("Give the layers selected in the table this layer's method, or its manual range"));
    m_toAll->setToolTip(tr("Use this method for every layer"));

    layOut();

    onRowChosen(m_table, this, [this](size_t row) { chooseRow(row); });
    for (QLineEdit* field : {m_min, m_max})
        connect(field, &QLineEdit::editingFinished, this, [this, field] { takeTypedRange(field); });
    connect(m_scheme, &SchemeEditor::edited, this, [this](const SchemeChange& change) {
        m_document.edit(tr("Change the scheme of layers"),
                        [&](PlanEditor& editor) { editor.changeScheme(m_document.focus().selected(), change); });
    });
    connect(&document.focus(), &Focus::candidatesChanged, this, &CandidatePanel::refresh);
    m_patience.setSingleShot(true);
    m_patience.setInterval(120);
    connect(&m_patience, &QTimer::timeout, this, [this] { showNumbers(); });
    connect(&document.focus(), &Focus::layerChanged, this, [this] {
        // What was typed but not entered was meant for the last layer.
        m_min->setModified(false);
        m_max->setModified(false);
        refresh();
    });
    connect(&document.focus(), &Focus::selectionChanged, this, &CandidatePanel::refresh);
    connect(&document.calibration(), &Calibration::overviewChanged, this, &CandidatePanel::refresh);
}

void CandidatePanel::layOut()
{
    m_noRange = new TextLabel(TextLabel::Quiet, tr("A float layer has no range."));
    m_noRange->setAlignment(Qt::AlignCenter);
    (new QVBoxLayout(m_table->viewport()))->addWidget(m_noRange);
    auto* range = new QWidget;
    auto* grid = new QGridLayout(range);
    grid->setContentsMargins(0, 0, 0, 0);
    grid->setVerticalSpacing(4);
    grid->addWidget(m_table, 0, 0, 1, 4);
    grid->addWidget(labelFor(tr("Min"), m_min), 1, 0);
    grid->addWidget(m_min, 1, 1);
    grid->addWidget(labelFor(tr("Max"), m_max), 1, 2);
    grid->addWidget(m_max, 1, 3);
    grid->addWidget(m_toSelection, 2, 0, 1, 2);
    grid->addWidget(m_toAll, 2, 2, 1, 2);

    auto* scheme = new QWidget;
    auto* column = new QVBoxLayout(scheme);
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(4);
    column->addWidget(m_scheme);
    column->addWidget(new LayerRecipePanel(m_document));
    // Last, since its height changes, and no control should move under the pointer.
    column->addWidget(m_explanation);

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->addWidget(m_rangeSection = new Section(tr("Range"), range));
    layout->addWidget(m_schemeSection = new Section(tr("Scheme"), scheme));
}

void CandidatePanel::refresh()
{
    const Focus& focus = m_document.focus();
    m_scheme->display(focus.layer() ? m_document.session().units().schemeOf(*focus.layer()) : Scheme{});
    m_rangeSection->note().setLayerName(focus.layer() ? m_document.shortNameOf(*focus.layer()) : QString(),
                                        shown(focus.layerName()));
    m_schemeSection->note().setText(focus.selected().size() > 1
                                        ? tr("of %1 selected layers").arg(focus.selected().size())
                                        : tr("of this layer"));
    const Candidate* chosen = focus.chosen();
    if ((focus.detail() && !focus.isOutdated()) || !m_document.isOpen())
        showNumbers();
    else if (!m_patience.isActive())
        m_patience.start();
    const bool hasRange = chosen && chosen->hasNumbers() && chosen->hasRange();
    for (QLineEdit* field : {m_min, m_max}) {
        if (!field->isModified() || !field->hasFocus())
            field->setText(hasRange
                               ? shown(formatNumber(field == m_min ? chosen->range.min : chosen->range.max, 6))
                               : QString());
        field->setReadOnly(focus.candidates().empty() || !focus.unit().scheme.isCalibrated());
    }
    m_toSelection->setEnabled(focus.selected().size() > 1);
    m_toAll->setEnabled(!focus.unit().choice.range());
}

void CandidatePanel::showNumbers()
{
    const Focus& focus = m_document.focus();
    const bool outdated = focus.isOutdated();
    m_patience.stop();
    m_explanation->setText(outdated ? tr("These numbers are from before your last change.") : explanation());
    std::vector<TextTableModel::Row> rows;
    for (const Candidate& candidate : focus.candidates()) {
        const bool chosen = &candidate == focus.chosen();
        QStringList cells{shown(candidate.label) + (remarksOn(candidate).empty() ? "" : "*")};
        // A dragged threshold of NVFP4 is measured once it is let go.
        if (candidate.hasNumbers() && candidate.dynamic && !candidate.metrics.exact)
            cells << shown(rangeText(candidate));
        else if (candidate.hasNumbers())
            cells << shown(rangeText(candidate)) << shown(sqnrText(candidate.metrics))
                  << shown(formatShare(candidate.metrics.clipped))
                  << shown(predictionText(candidate.metrics.predicted));
        else
            cells << tr("n/a");
        const QString scheme = candidate.hasNumbers()
                                   ? ", " + shown(describe(candidate.schemeUnder(focus.unit().scheme)))
                                   : QString();
        rows.push_back({cells, methodDot(candidate.label, chosen),
                        shown(candidate.label) + scheme + '\n' + linesAbout(candidate).join('\n'), chosen,
                        outdated || !candidate.isExportable()});
    }
    m_noRange->setVisible(rows.empty() && focus.layer() && focus.unit().scheme.type == keptFloat);
    m_model->setRows(std::move(rows));
    m_table->setColumnHidden(ClippedColumn, m_document.forecast().isAvailable());
    m_table->setColumnHidden(ErrorColumn, !m_document.forecast().isAvailable());
    // Room for the manual row from the start.
    fitRows(m_table,
            std::clamp(std::max(m_model->rowCount(), static_cast<int>(m_document.plan().compared.size()) + 1), 2,
                       mostRowsShown));
}

QString CandidatePanel::explanation() const
{
    const Focus& focus = m_document.focus();
    if (!focus.chosen())
        return focus.distribution() ? whyFloat(*focus.detail()) : QString();
    QStringList lines = linesAbout(*focus.chosen());
    if (focus.chosen()->imported && focus.chosen()->hasNumbers())
        lines.prepend(tr("Imported as %1").arg(shown(describe(focus.chosen()->schemeUnder(focus.unit().scheme)))));
    if (const std::string& owner = focus.chosen()->scaleFrom; !owner.empty())
        lines << shown(ownerText(focus.detail()->info, owner)) + tr(" Your choices here go to that layer.");
    const LayerRecipe recipe = recipeOf(m_document.session().units(), *focus.layer());
    if (std::holds_alternative<Factors>(recipe.smoothing))
        lines << tr("Smoothed by the file's factors.");
    else if (recipe.asked.smoothing.isOn() && !recipe.canSmooth() && focus.detail()->info.kernel.hasWeights)
        lines << tr("Not smoothed: %1.").arg(shown(recipe.smoothingObstacle));
    const ScaleUnit& unit = focus.detail()->result.unit();
    if (!unit.isGroup())
        return lines.join('\n');
    lines << tr("This scale is shared by:");
    for (const LayerId member : unit.calibratedOn | std::views::take(8)) {
        const LayerResult* result = m_document.calibration().result(member);
        const Candidate* shared = result && m_document.calibration().isFresh(member) ? result->chosen() : nullptr;
        QString line = "  " + m_document.shortNameOf(member);
        if (shared && shared->hasNumbers())
            line += tr(": %1 dB").arg(shown(sqnrText(shared->metrics)));
        if (shared && shared->alone)
            line += tr(", alone %1").arg(shown(sqnrText(*shared->alone)));
        lines << line;
    }
    return lines.join('\n');
}

void CandidatePanel::chooseRow(size_t row)
{
    const Focus& focus = m_document.focus();
    if (row >= focus.candidates().size())
        return;
    const Candidate& candidate = focus.candidates()[row];
    if (!candidate.hasNumbers())
        return m_explanation->setText(shown(candidate.label + ": " + remarksOn(candidate)[0]));
    const std::string label = candidate.label;
    m_document.edit(tr("Choose %1").arg(shown(label)),
                    [&](PlanEditor& editor) { editor.choose(focus.current(), label); });
}

void CandidatePanel::takeTypedRange(QLineEdit* field)
{
    const Focus& focus = m_document.focus();
    const bool typed = field->isModified() && !focus.candidates().empty();
    field->setModified(false);
    if (!typed)
        return;
    const auto value = parseTypedNumber(field->text().toStdString());
    const Scheme scheme = focus.unit().scheme;
    Range range =
        focus.chosen() && focus.chosen()->hasNumbers() ? focus.chosen()->range : focus.detail()->summary->range();
    (field == m_min ? range.min : range.max) = value.value_or(0);
    if (scheme.symmetric)
        range = {-std::abs(value.value_or(0)), std::abs(value.value_or(0))};
    const bool usable =
        value && range == range.withZero() && fitRange(range, scheme).width() > 0 && range.peak() <= FLT_MAX;
    m_notices.post({"typed",
                    usable ? QString()
                           : tr("“%1” is not valid: a range needs a number at each end, and must "
                                "include 0 without being empty.")
                                 .arg(field->text()),
                    Severity::Warning});
    if (usable)
        m_document.setManualRange(fitRange(range, scheme));
    refresh();
}

void CandidatePanel::applyToSelection()
{
    const Focus& focus = m_document.focus();
    const Proposer choice = focus.unit().choice;
    m_document.edit(tr("Apply %1 to the selection").arg(shown(choice.label)), [&](PlanEditor& editor) {
        if (choice.range())
            m_document.setRange(editor, focus.selected(), *choice.range());
        else
            editor.choose(focus.selected(), choice.label);
    });
}

void CandidatePanel::applyToAll()
{
    if (const std::string label = m_document.focus().unit().choice.label; label != manualLabel)
        m_document.editPlan(tr("Apply %1 to all layers").arg(shown(label)),
                            [&](Plan& plan) { plan.chooseForAll(label); });
}

} // namespace calibscope::ui
