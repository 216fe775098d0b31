#include "ui/views/precisions_view.h"

#include "core/report/presentation.h"
#include "ui/common/text.h"
#include "ui/common/widgets.h"
#include "ui/document/document.h"
#include "ui/models/text_table_model.h"
#include "ui/plots/precision_plot.h"

#include <QBoxLayout>
#include <QPushButton>
#include <QTreeView>

namespace calibscope::ui {
namespace {

enum Column { NameColumn, LayerSqnrColumn, LayerErrorColumn, MedianColumn, WorstColumn, ModelErrorColumn };

std::vector<TextTableModel::Heading> headings()
{
    return {{QObject::tr("Precision"),
             QObject::tr("A filled dot marks the current layer's. ") + shown(precisionMeaning), Qt::AlignLeft},
            {QObject::tr("Layer dB"), QObject::tr("The current layer's SQNR.")},
            {QObject::tr("Layer error"), QObject::tr("The output error from the current layer alone.")},
            {QObject::tr("Median dB"), QObject::tr("Of all layers. ") + shown(sqnrCaveat)},
            {QObject::tr("Worst dB"), QObject::tr("Of all layers. ") + shown(sqnrCaveat)},
            {QObject::tr("Model error"),
             QObject::tr("If every layer took this precision. ") + shown(predictionMeaning)}};
}

} // namespace

PrecisionsView::PrecisionsView(Document& document)
    : View(document),
      m_plot(new PrecisionPlot(document)),
      m_rows(new TextTableModel(headings(), this)),
      m_table(makeTable(tr("Precisions"), m_rows)),
      m_useHere(makeButton(tr("Use for the selected layers"), this, [this] { use(false); })),
      m_useEverywhere(makeButton(tr("Use for all layers"), this, [this] { use(true); }))
{
    title()->setText(tr("Precisions side by side"));
    for (int column = 1; column < m_rows->columnCount(); ++column)
        fitColumn(m_table, column, "100.00%?");
    m_table->setSelectionMode(QAbstractItemView::SingleSelection);
    m_table->setIconSize({18, 18});
    body()->addWidget(m_plot, 1);
    auto* buttons = new QHBoxLayout;
    buttons->addStretch();
    buttons->addWidget(m_useHere);
    buttons->addWidget(m_useEverywhere);
    auto* below = new QVBoxLayout;
    below->addWidget(m_table);
    below->addLayout(buttons);
    controls()->addLayout(below);
    m_useEverywhere->setToolTip(
        tr("Replaces the layers' own schemes and smoothing. Layers that are kept float stay so"));

    m_ticker.setInterval(200);
    connect(&m_ticker, &QTimer::timeout, this, &PrecisionsView::showProgress);
    connect(&m_lane, &JobLane::busyChanged, this, [this] { isBusy() ? m_ticker.start() : m_ticker.stop(); });
    connect(&m_lane, &JobLane::failed, this,
            [this](const QString& message) { m_plot->setComparison(nullptr, message); });
    // Its layers are those of the old dump.
    connect(&document.calibration(), &Calibration::aboutToReset, this,
            [this] { m_plot->setComparison(m_comparison = nullptr); });
    connect(&document, &Document::changed, this, [this] {
        m_isFresh = false;
        compare();
    });
    connect(&document.focus(), &Focus::layerChanged, this, [this] { isVisible() ? refresh() : void(); });
    connect(m_table->selectionModel(), &QItemSelectionModel::selectionChanged, this, [this] {
        m_plot->emphasize(picked());
        refresh();
    });
}

void PrecisionsView::showEvent(QShowEvent*)
{
    compare();
}

void PrecisionsView::hideEvent(QHideEvent*)
{
    m_lane.cancel();
}

void PrecisionsView::compare()
{
    if (!isVisible() || !document().isOpen() || !offersPrecisions(document().session()))
        return m_lane.cancel();
    if (!m_isFresh) {
        m_progress = std::make_shared<Progress>();
        m_lane.start([this, session = document().session(), pool = document().pool(),
                      progress = m_progress](const JobLane::Job& job) {
            const auto made = std::make_shared<const PrecisionComparison>(
                comparePrecisions(session, session.graph().matching({}), {*pool, job.stop, progress.get()}));
            job.post([this, made] {
                m_ticker.stop();
                m_isFresh = true;
                m_plot->setComparison(m_comparison = made);
                refresh();
            });
        });
    }
    refresh();
}

void PrecisionsView::showProgress()
{
    const QString text = tr("Comparing precisions: %1%").arg(qRound(100 * m_progress->share()));
    subtitle()->setText(text);
    if (!m_comparison)
        m_plot->setComparison(nullptr, text);
}

std::optional<size_t> PrecisionsView::picked() const
{
    const QModelIndexList rows = m_table->selectionModel()->selectedRows();
    return rows.empty() ? std::nullopt : std::optional<size_t>(rows[0].row());
}

void PrecisionsView::refresh()
{
    const auto layer = document().focus().layer();
    if (!layer)
        return;
    const Session& session = document().session();
    const LayerPrecisions* figures =
        m_comparison ? m_comparison->find(session.graph().originalOf(*layer)) : nullptr;
    const std::vector<PrecisionScore> scores =
        m_comparison ? m_comparison->scores : std::vector<PrecisionScore>(precisions().size());
    const auto errorOf = [](const PrecisionScore& score) {
        return score.predicted ? score.predicted->error() : 0;
    };
    std::vector<TextTableModel::Row> rows;
    for (size_t i = 0; i < scores.size(); ++i) {
        const PrecisionFigure figure = figures ? figures->figures[i] : PrecisionFigure{};
        const bool isCurrent = precisionOf(session, *layer) == i;
        QStringList tip{shown(precisions()[i].flags), shown(figure.remark)};
        if (scores[i].worstLayer)
            tip << tr("The lowest SQNR is in %1").arg(shown(session.graph().nameOf(*scores[i].worstLayer)));
        tip.removeAll(QString());
        rows.push_back({{shown(precisions()[i].title), figure.metrics ? shown(sqnrText(*figure.metrics)) : "–",
                         shown(predictionText(figure.metrics.value_or(Metrics{}).predicted)),
                         shown(sqnrText(scores[i].medianSqnrDb)), shown(sqnrText(scores[i].worstSqnrDb)),
                         shown(predictionText(scores[i].predicted))},
                        colorDot(precisionColor(i), isCurrent),
                        tip.join('\n'),
                        false,
                        !m_isFresh || scores[i].served == 0});
        if (errorOf(scores[i]) > 0)
            rows.back().bars[ModelErrorColumn] =
                errorOf(scores[i]) / errorOf(std::ranges::max(scores, {}, errorOf));
    }
    m_rows->setRows(std::move(rows));
    fitRows(m_table, m_rows->rowCount());
    for (const int column : {LayerErrorColumn, ModelErrorColumn})
        m_table->setColumnHidden(column, !session.predicts());
    subtitle()->setText(tr("Layer: %1").arg(document().shortNameOf(*layer)));
    for (QPushButton* button : {m_useHere, m_useEverywhere})
        button->setEnabled(picked() && scores[*picked()].served > 0);
}

void PrecisionsView::use(bool forAll)
{
    const Precision& precision = precisions()[picked().value()];
    document().edit(tr("Use %1").arg(shown(precision.title)), [&](PlanEditor& editor) {
        if (forAll)
            setPrecision(editor, precision);
        else
            setPrecision(editor, document().focus().selected(), precision);
    });
}

} // namespace calibscope::ui
