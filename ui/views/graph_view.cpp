#include "ui/views/graph_view.h"

#include "core/base/json_reader.h"
#include "core/graph/layer_names.h"
#include "ui/common/text.h"
#include "ui/common/widgets.h"
#include "ui/plots/graph_plot.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QScopedValueRollback>

#include <fmt/core.h>

namespace calibscope::ui {
namespace {

std::shared_ptr<const OperatorGraph> graphOf(const Dump& dump)
{
    try {
        return std::make_shared<OperatorGraph>(dump.operators);
    } catch (const Malformed& problem) {
        throw Error(Cause::BadFile,
                    fmt::format("The attribute graph of {} cannot be read: {}.", dump.title(), problem.what()));
    }
}

} // namespace

GraphView::GraphView(Document& document)
    : View(document),
      m_plot(new GraphPlot(document)),
      m_extent(named(new QComboBox, tr("Graph extent"),
                     tr("Where the names show no blocks, it is always the neighbourhood"))),
      m_coloring(named(new QComboBox, tr("Graph colours")))
{
    subtitle()->setText(tr("Click to select, drag to pan, and scroll to zoom. Click a dashed end to follow it."));
    m_extent->addItems({tr("block"), tr("neighbourhood")});
    m_coloring->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    body()->addWidget(m_plot);
    controls()->addWidget(new QLabel(tr("Show")));
    controls()->addWidget(m_extent);
    controls()->addSpacing(8);
    controls()->addWidget(new QLabel(tr("Colour")));
    controls()->addWidget(m_coloring);
    controls()->addStretch();

    connect(m_extent, &QComboBox::activated, this, [this] { showAround(std::string(m_centre)); });
    connect(m_coloring, &QComboBox::currentIndexChanged, this,
            [this] { m_plot->setColoring(static_cast<GraphColoring>(m_coloring->currentData().toInt())); });
    connect(m_plot, &GraphPlot::boxClicked, this, &GraphView::take);
    connect(m_plot, &GraphPlot::layerOpened, this, &GraphView::layerOpened);
    connect(&m_lane, &JobLane::failed, m_plot, &GraphPlot::setMessage);
    connect(&document.calibration(), &Calibration::aboutToReset, this, [this] {
        m_lane.cancel();
        m_graph.reset();
        m_plot->setMessage({});
    });
    connect(&document.focus(), &Focus::layerChanged, this, &GraphView::followCurrentLayer);
    connect(&document, &Document::attachmentsChanged, this, &GraphView::offerColorings);
}

void GraphView::showEvent(QShowEvent*)
{
    followCurrentLayer();
}

void GraphView::followCurrentLayer()
{
    if (isVisible() && !m_isSelecting && document().focus().layer() && !document().dump().operators.empty())
        showAround(document().focus().layerName());
}

void GraphView::showAround(const std::string& name)
{
    m_centre = name;
    m_lane.start([this, name, session = document().session(), known = m_graph,
                  wantsBlock = m_extent->currentIndex() == 0, font = font(),
                  showing = m_plot->scene() ? std::optional(m_plot->scene()->excerpt)
                                            : std::nullopt](const JobLane::Job& job) {
        const auto graph = known ? known : graphOf(session.dump());
        job.post([this, graph] { m_graph = graph; });
        const auto centre = graph->find(name);
        if (!centre)
            throw Error(Cause::BadFile, fmt::format("The dump's graph has no tensor {}.", name));
        const auto block = wantsBlock ? graph->blockAround(*centre) : std::nullopt;
        const OperatorGraph::Excerpt excerpt = block ? *block : graph->neighbourhoodOf(*centre);
        const auto scene = excerpt == showing
                               ? nullptr
                               : std::make_shared<const GraphScene>(graph, excerpt, session.graph(), font);
        job.post([=, this] {
            scene ? m_plot->setScene(scene, *centre) : m_plot->reveal(*centre);
            title()->setText(
                tr("%1  ·  %2 of %3 operators")
                    .arg(block ? shown(block->block) : tr("Around %1").arg(shown(withoutExporterMarks(name))),
                         QString::number(excerpt.operators.size()), QString::number(graph->operatorCount())));
        });
    });
}

void GraphView::take(const GraphScene::Box& box)
{
    // What was clicked should stay under the pointer.
    const QScopedValueRollback selecting(m_isSelecting, true);
    if (box.layer)
        document().focus().setLayer(*box.layer);
    if (box.beyond)
        showAround((*m_graph)[*box.beyond].name);
    else
        m_centre = (*m_graph)[box.tensor].name;
}

void GraphView::offerColorings()
{
    const QVariant former = m_coloring->count() > 1 ? m_coloring->currentData() : QVariant();
    m_coloring->clear();
    if (document().forecast().isAvailable())
        m_coloring->addItem(tr("predicted error"), static_cast<int>(GraphColoring::PredictedError));
    m_coloring->addItem(tr("SQNR"), static_cast<int>(GraphColoring::Sqnr));
    if (const Trace* trace = document().trace())
        m_coloring->addItem(
            tr("trace of %1").arg(fontMetrics().elidedText(shown(trace->model), Qt::ElideMiddle, 110)),
            static_cast<int>(GraphColoring::Accumulated));
    m_coloring->setCurrentIndex(std::max(m_coloring->findData(former), 0));
}

} // namespace calibscope::ui
