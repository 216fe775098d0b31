#include "ui/views/network_view.h"

#include "core/base/numbers.h"
#include "core/graph/layer_names.h"
#include "core/report/presentation.h"
#include "ui/common/text.h"
#include "ui/common/widgets.h"
#include "ui/document/document.h"
#include "ui/models/text_table_model.h"
#include "ui/plots/network_plot.h"
#include "ui/plots/trace_plot.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QTabBar>
#include <QTreeView>

namespace calibscope::ui {
namespace {

constexpr int methodErrorColumn = 5;
enum RankingColumn { NameColumn, ErrorColumn, ShareColumn, SumColumn };
constexpr size_t mostRanked = 100;

std::vector<TextTableModel::Heading> scoreHeadings()
{
    return {{QObject::tr("Method"), {}, Qt::AlignLeft},
            {QObject::tr("Best in"), QObject::tr("Layers in which it alone has the highest SQNR.")},
            {QObject::tr("Tied in"), QObject::tr("Layers in which it shares the highest SQNR, to within 0.1 dB.")},
            {QObject::tr("Median dB"), shown(sqnrCaveat)},
            {QObject::tr("Worst dB"), shown(sqnrCaveat)},
            {QObject::tr("Output error"),
             QObject::tr("Of the model, if every layer took this method. ") + shown(predictionMeaning)}};
}

std::vector<TextTableModel::Heading> rankingHeadings()
{
    return {{QObject::tr("Layer"), {}, Qt::AlignLeft},
            {QObject::tr("Output error"), shown(predictionMeaning)},
            {QObject::tr("Share"), QObject::tr("Its share of the model's squared output error.")},
            {QObject::tr("Cumulative"), QObject::tr("The sum of the shares down to here.")}};
}

std::vector<TextTableModel::Heading> weightHeadings()
{
    return {{QObject::tr("Weights with the most error, by layer"), {}, Qt::AlignLeft},
            {QObject::tr("Scales")},
            {QObject::tr("Layer dB"), QObject::tr("The layer's SQNR if only this weight is rounded.")},
            {QObject::tr("Own dB"), QObject::tr("The SQNR of the weight itself.")},
            {QObject::tr("Worst"), QObject::tr("That of its worst output channel, in dB.")}};
}

} // namespace

NetworkView::NetworkView(Document& document)
    : View(document),
      m_subject(named(new QComboBox, tr("Network subject"))),
      m_tables(named(new QTabBar, tr("Network tables"))),
      m_weights(new TextTableModel(weightHeadings(), this)),
      m_weightTable(makeTable(tr("Weights"), m_weights)),
      m_scores(new TextTableModel(scoreHeadings(), this)),
      m_table(makeTable(tr("Method scores"), m_scores)),
      m_ranking(new TextTableModel(rankingHeadings(), this)),
      m_rankingTable(makeTable(tr("Error ranking"), m_ranking))
{
    auto* plot = new NetworkPlot(document);
    auto* tracePlot = new TracePlot(document);
    body()->addWidget(m_plot = plot);
    body()->addWidget(m_tracePlot = tracePlot);
    m_subject->addItems(
        {tr("Show the trace of the quantized model"), tr("Show the plan's magnitudes and errors")});
    m_tables->addTab(tr("Worst layers"));
    m_tables->addTab(tr("Methods"));
    m_tables->setDrawBase(false);
    m_tables->setExpanding(false);
    for (int column = 1; column < m_weights->columnCount(); ++column)
        fitColumn(m_weightTable, column, "-100.0");

    for (QTreeView* table : {m_table, m_rankingTable, m_weightTable})
        table->setSelectionMode(QAbstractItemView::NoSelection);
    for (int column = 1; column < m_scores->columnCount(); ++column)
        fitColumn(m_table, column, "exact ");
    for (const int column : {ErrorColumn, ShareColumn, SumColumn})
        fitColumn(m_rankingTable, column, "100.0%");
    auto* tables = new QVBoxLayout;
    tables->setSpacing(0);
    tables->addWidget(m_tables);
    tables->addWidget(m_rankingTable);
    tables->addWidget(m_table);
    tables->addWidget(m_weightTable);
    tables->addWidget(m_subject, 0, Qt::AlignLeft);
    controls()->addLayout(tables);

    connect(plot, &NetworkPlot::layerClicked, this, &NetworkView::open);
    connect(tracePlot, &TracePlot::layerClicked, this, &NetworkView::open);
    onRowChosen(m_rankingTable, this, [this](size_t row) { open(m_ranked[row]); });
    onRowChosen(m_weightTable, this, [&document](size_t row) {
        document.focus().setLayer(document.trace()->byWeightError()[row]->layer);
    });
    connect(m_tables, &QTabBar::currentChanged, this, &NetworkView::arrange);
    connect(&document.focus(), &Focus::listChanged, this, &NetworkView::arrange);
    connect(&document.focus(), &Focus::listChanged, this, &NetworkView::showRanking);
    connect(m_subject, &QComboBox::currentIndexChanged, this, &NetworkView::arrange);
    connect(&document, &Document::attachmentsChanged, this, &NetworkView::showWeights);
    connect(&document, &Document::attachmentsChanged, this, &NetworkView::arrange);
    connect(&document.calibration(), &Calibration::overviewChanged, this, &NetworkView::showScores);
    connect(&document.calibration(), &Calibration::overviewChanged, this, &NetworkView::showRanking);
    arrange();
}

int NetworkView::rowsShown() const
{
    return std::clamp(m_scores->rowCount(), 4, 6);
}

void NetworkView::open(LayerId layer)
{
    document().focus().setLayer(layer);
    emit layerOpened();
}

void NetworkView::showTrace()
{
    m_subject->setCurrentIndex(0);
}

void NetworkView::arrange()
{
    const Trace* trace = document().trace();
    const bool showsTrace = trace && m_subject->currentIndex() == 0;
    m_subject->setVisible(trace != nullptr);
    m_tracePlot->setVisible(showsTrace);
    m_weightTable->setVisible(showsTrace && m_weights->rowCount() > 0);
    m_plot->setVisible(!showsTrace);
    const bool predicts = document().forecast().isAvailable();
    m_tables->setVisible(!showsTrace && predicts);
    m_rankingTable->setVisible(!showsTrace && predicts && m_tables->currentIndex() == 0);
    m_table->setVisible(!showsTrace && m_rankingTable->isHidden());
    const size_t listed = document().focus().listed().size();
    const size_t all = document().calibration().layerCount();
    title()->setText(showsTrace     ? tr("Where the error of %1 builds up").arg(shown(trace->model))
                     : listed < all ? tr("%1 of %2, as filtered").arg(listed).arg(shown(counted(all, "layer")))
                                    : tr("All layers"));
    subtitle()->setText(showsTrace
                            ? tr("Its output has %1 dB against the float model's. Click a tensor to open it.")
                                  .arg(decibelText(trace->outputSqnr()))
                        : predicts ? tr("Click a layer to open it. Scroll to zoom.")
                                   : tr("Click a layer to open it. SQNR is only a proxy for accuracy."));
}

void NetworkView::showWeights()
{
    const Trace* trace = document().trace();
    std::vector<TextTableModel::Row> rows;
    for (const TracedTensor* tensor : trace ? trace->byWeightError() : std::vector<const TracedTensor*>()) {
        const TracedWeight& weight = *tensor->weight;
        rows.push_back(
            {.cells = {shown(withoutExporterMarks(tensor->name)), QString::number(weight.scales),
                       decibelText(weight.inLayer), decibelText(weight.sqnr), decibelText(weight.worstChannel)},
             .tip =
                 tr("%1\nThe weight %2 has %3.")
                     .arg(shown(tensor->name), shown(weight.name), shown(counted(weight.channels, "channel")))});
    }
    m_weights->setRows(std::move(rows));
    fitRows(m_weightTable, 5);
}

void NetworkView::showScores()
{
    const std::vector<MethodScore>& scores = document().calibration().overview().scores;
    const auto errorOf = [](const MethodScore& score) { return score.predicted ? score.predicted->error() : 0; };
    std::vector<TextTableModel::Row> rows;
    for (const MethodScore& score : scores) {
        rows.push_back({{shown(score.label), QString::number(score.best), QString::number(score.tied),
                         shown(sqnrText(score.medianSqnrDb)), shown(sqnrText(score.worstSqnrDb)),
                         shown(predictionText(score.predicted))},
                        methodDot(score.label, true)});
        if (errorOf(score) > 0)
            rows.back().bars[methodErrorColumn] =
                errorOf(score) / errorOf(*std::ranges::max_element(scores, {}, errorOf));
    }
    m_scores->setRows(std::move(rows));
    m_table->setColumnHidden(methodErrorColumn, !document().forecast().isAvailable());
    fitRows(m_table, rowsShown());
}

void NetworkView::showRanking()
{
    const Forecast& forecast = document().forecast();
    const double total = forecast.total().value_or(ModelError{}).squared();
    const auto squareOf = [&](LayerId layer) { return forecast.of(layer).value_or(Prediction{}).squared(); };
    m_ranked.clear();
    for (const LayerId layer : total > 0 ? document().focus().listed() : Layers()) {
        if (squareOf(layer) > 0)
            m_ranked.push_back(layer);
    }
    std::ranges::stable_sort(m_ranked, std::greater(), squareOf);
    m_ranked.resize(std::min(m_ranked.size(), mostRanked));

    const auto percent = [&](double square) { return tr("%1%").arg(100 * square / total, 0, 'f', 1); };
    std::vector<TextTableModel::Row> rows;
    for (double sum = 0; const LayerId layer : m_ranked) {
        sum += squareOf(layer);
        rows.push_back({.cells = {document().shortNameOf(layer), shown(predictionText(forecast.of(layer))),
                                  percent(squareOf(layer)), percent(sum)},
                        .tip = shown(document().dump().infoOf(layer).name),
                        .bars = {{ErrorColumn, std::sqrt(squareOf(layer) / squareOf(m_ranked[0]))}}});
    }
    m_ranking->setRows(std::move(rows));
    fitRows(m_rankingTable, rowsShown());
}

} // namespace calibscope::ui
