#include "ui/views/network_view.h"

#include "core/report/presentation.h"
#include "ui/common/text.h"
#include "ui/common/widgets.h"
#include "ui/document/document.h"
#include "ui/models/text_table_model.h"
#include "ui/plots/network_plot.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QTreeView>

namespace calibscope::ui {

NetworkView::NetworkView(Document& document)
    : View(document),
      m_scores(
          new TextTableModel({{tr("Method"), {}, Qt::AlignLeft},
                              {tr("Best in"), tr("Layers in which it alone has the highest SQNR.")},
                              {tr("Tied in"), tr("Layers in which it shares the highest SQNR, to within 0.1 dB.")},
                              {tr("Median dB"), shown(sqnrCaveat)},
                              {tr("Worst dB"), shown(sqnrCaveat)}},
                             this)),
      m_table(makeTable(tr("Method scores"), m_scores))
{
    title()->setText(tr("Magnitudes in every layer, under the chosen thresholds"));
    subtitle()->setText(tr("Click a layer to open it. SQNR is only a proxy for accuracy."));
    auto* plot = new NetworkPlot(document);
    body()->addWidget(plot);
    m_table->setSelectionMode(QAbstractItemView::NoSelection);
    for (int column = 1; column < m_scores->columnCount(); ++column)
        fitColumn(m_table, column, "Median dB ");
    controls()->addWidget(m_table);

    connect(plot, &NetworkPlot::layerClicked, this, [this, &document](LayerId layer) {
        document.focus().setLayer(layer);
        emit layerOpened();
    });
    connect(&document.calibration(), &Calibration::overviewChanged, this, &NetworkView::refresh);
}

void NetworkView::refresh()
{
    std::vector<TextTableModel::Row> rows;
    for (const MethodScore& score : document().calibration().overview().scores) {
        rows.push_back({{shown(score.label), QString::number(score.best), QString::number(score.tied),
                         shown(sqnrText(score.medianSqnrDb)), shown(sqnrText(score.worstSqnrDb))},
                        methodDot(score.label, true)});
    }
    m_scores->setRows(std::move(rows));
    fitRows(m_table, std::clamp(m_scores->rowCount(), 4, 6));
}

} // namespace calibscope::ui
