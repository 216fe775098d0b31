#include "ui/views/model_view.h"

#include "core/report/presentation.h"
#include "ui/common/text.h"
#include "ui/common/widgets.h"
#include "ui/models/text_table_model.h"
#include "ui/panels/run_figures.h"
#include "ui/plots/run_plots.h"
#include "ui/workbench/workbench.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QPushButton>
#include <QRegularExpression>
#include <QTreeView>

#include <numeric>

namespace calibscope::ui {
namespace {

constexpr size_t mostWorstInputs = 20;

std::vector<TextTableModel::Heading> runHeadings()
{
    return {{QObject::tr("Run"), {}, Qt::AlignLeft},
            {QObject::tr("Plan"), {}, Qt::AlignLeft},
            {QObject::tr("Error")},
            {QObject::tr("Top-1")},
            {QObject::tr("Speed")}};
}

std::vector<TextTableModel::Heading> inputHeadings()
{
    return {{QObject::tr("Worst inputs"), QObject::tr("Click one to see it among the others."), Qt::AlignLeft},
            {QObject::tr("From"), {}, Qt::AlignLeft},
            {QObject::tr("Error"), QObject::tr("Of its outputs, relative to the RMS of all inputs' outputs.")},
            {QObject::tr("Top-1"), QObject::tr("Whether its top-1 output is the float model's.")}};
}

QString withoutFolder(QString name)
{
    return name.remove(QRegularExpression("/.*/"));
}

QString agreementOf(const InputError& input)
{
    if (!input.agreement)
        return "–";
    return input.agreement == 1   ? QObject::tr("same")
           : input.agreement == 0 ? QObject::tr("differs")
                                  : shareText(input.agreement);
}

} // namespace

ModelView::ModelView(Workbench& bench)
    : View(bench.document),
      m_bench(bench),
      m_figures(new RunFigures),
      m_warnings(named(new TextLabel(TextLabel::Wrapped), tr("Run warnings"))),
      m_runs(new TextTableModel(runHeadings(), this)),
      m_runTable(makeTable(tr("Runs"), m_runs, 1)),
      m_inputs(new TextTableModel(inputHeadings(), this)),
      m_inputTable(makeTable(tr("Worst inputs"), m_inputs, 1)),
      m_restore(makeButton(tr("Restore its plan"), this,
                           [&bench] { bench.runner.restorePlanOf(*bench.runs.selected()); })),
      m_trace(makeButton(tr("Trace its error"), this, [&bench] { bench.runner.trace(*bench.runs.selected()); })),
      m_save(makeButton(tr("Save model…"), this, [this] { emit saveRequested(); }))
{
    named(subtitle(), tr("Run status"));
    m_trace->setToolTip(tr("Run it beside the float model, to see where its error builds up"));
    m_warnings->setContentsMargins(12, 0, 12, 4);
    for (QTreeView* table : {m_runTable, m_inputTable}) {
        table->setSelectionMode(QAbstractItemView::NoSelection);
        table->header()->setSectionResizeMode(0, QHeaderView::ResizeToContents);
        for (int column = 2; column < table->model()->columnCount(); ++column)
            fitColumn(table, column, "100.0% ");
    }
    m_inputTable->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Ignored);
    m_inputTable->setMinimumHeight(5 * fontMetrics().height());
    m_runTable->setTextElideMode(Qt::ElideRight);
    auto* tables = new QVBoxLayout;
    tables->setContentsMargins(10, 0, 10, 6);
    tables->setSpacing(6);
    tables->addWidget(m_runTable);
    tables->addWidget(m_inputTable);
    body()->addWidget(m_figures);
    body()->addWidget(m_warnings);
    body()->addWidget(new RunsPlot(bench.runs), 3);
    body()->addLayout(tables, 2);
    controls()->addWidget(m_restore);
    controls()->addWidget(m_trace);
    controls()->addStretch();
    controls()->addWidget(m_save);

    onRowChosen(m_runTable, this, [&bench](size_t row) { bench.runs.select(row); });
    onRowChosen(m_inputTable, this, [this](size_t row) {
        m_bench.runs.pickInput(m_worstInputs[row]);
        emit inputOpened();
    });
    connect(&bench.runs, &Runs::changed, this, &ModelView::refresh);
    connect(&bench.runner, &ModelRunner::measured, m_runTable, &QTreeView::scrollToBottom);
    refresh();
}

void ModelView::refresh()
{
    const Run* run = m_bench.runs.selected();
    const bool isOutdated = run && m_bench.runs.isOutdated(*run);
    const QString model =
        document().isOpen() ? shown(document().session().inputs().model.file.filename().string()) : QString();
    title()->setText(run ? tr("%1 against %2").arg(run->title, model) : model);
    subtitle()->setText(!run         ? tr("Nothing is measured yet.")
                        : isOutdated ? tr("Outdated: the plan or the inputs have changed since it was measured.")
                        : run->measured.isHeldOut
                            ? tr("Measured on the held-out inputs, in a default session of ONNX Runtime.")
                            : tr("Measured on the calibration inputs, which understates the error."));
    m_figures->display(run, isOutdated);
    m_warnings->setText(run ? run->measured.warnings.join('\n') : QString());
    m_warnings->setVisible(!m_warnings->text().isEmpty());
    m_restore->setEnabled(isOutdated && run->origin);
    m_trace->setEnabled(run != nullptr);
    m_save->setEnabled(run && run->origin);
    listRuns();
    listWorstInputs();
}

void ModelView::listRuns()
{
    std::vector<TextTableModel::Row> rows;
    for (const Run& run : m_bench.runs.all()) {
        const Measurement& measured = run.measured;
        rows.push_back(
            {.cells = {fontMetrics().elidedText(run.title, Qt::ElideMiddle, 170), run.choices,
                       shown(errorText(measured.error)), shareText(measured.agreement), speedUpText(measured)},
             .tip = run.title + '\n' + run.choices,
             .chosen = &run == m_bench.runs.selected(),
             .quiet = m_bench.runs.isOutdated(run)});
    }
    m_runs->setRows(std::move(rows));
    m_runTable->setVisible(m_runs->rowCount() > 0);
    fitRows(m_runTable, std::min(m_runs->rowCount(), 4));
}

void ModelView::listWorstInputs()
{
    const Run* run = m_bench.runs.selected();
    const std::span inputs = run ? std::span(run->measured.inputs) : std::span<const InputError>();
    m_worstInputs.resize(inputs.size());
    std::iota(m_worstInputs.begin(), m_worstInputs.end(), 0);
    // Another answer is worse than any error that leaves the answer alone.
    std::ranges::stable_sort(m_worstInputs, std::greater(),
                             [&](size_t i) { return std::pair(inputs[i].agreement == 0, inputs[i].error); });
    m_worstInputs.resize(std::min(inputs.size(), mostWorstInputs));

    std::vector<TextTableModel::Row> rows;
    for (const size_t index : m_worstInputs) {
        const InputError& input = inputs[index];
        rows.push_back({.cells = {input.title(), withoutFolder(input.name), shown(errorText(input.error)),
                                  agreementOf(input)},
                        .tip = input.name,
                        .chosen = index == m_bench.runs.pickedInput()});
    }
    m_inputs->setRows(std::move(rows));
    m_inputTable->setVisible(!inputs.empty());
}

} // namespace calibscope::ui
