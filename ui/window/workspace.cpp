#include "ui/window/workspace.h"

#include "ui/common/widgets.h"
#include "ui/document/document.h"
#include "ui/panels/candidate_panel.h"
#include "ui/panels/findings_panel.h"
#include "ui/panels/layer_panel.h"
#include "ui/views/channels_view.h"
#include "ui/views/distribution_view.h"
#include "ui/views/network_view.h"
#include "ui/views/planner_view.h"
#include "ui/views/samples_view.h"

#include <QBoxLayout>
#include <QTabWidget>

namespace calibscope::ui {

Workspace::Workspace(Document& document, Notices& notices)
    : m_layers(new LayerPanel(document)),
      m_tabs(named(new QTabWidget, tr("Views"))),
      m_findings(new FindingsPanel(document))
{
    auto* network = new NetworkView(document);
    m_tabs->addTab(new DistributionView(document), tr("Distribution"));
    m_tabs->addTab(new ChannelsView(document), tr("Channels"));
    m_tabs->addTab(new SamplesView(document), tr("Samples"));
    m_tabs->addTab(network, tr("Network"));
    m_tabs->addTab(new PlannerView(document), tr("Planner"));
    auto* middle = new QWidget;
    auto* middleLayout = new QVBoxLayout(middle);
    middleLayout->setContentsMargins(0, 6, 0, 0);
    middleLayout->addWidget(m_tabs);

    auto* right = new QWidget;
    auto* rightLayout = new QVBoxLayout(right);
    rightLayout->setContentsMargins(0, 0, 0, 0);
    rightLayout->addWidget(new CandidatePanel(document, notices));
    rightLayout->addWidget(m_findings, 1);

    for (QWidget* part : std::array<QWidget*, 3>{m_layers, middle, right})
        addWidget(part);
    setChildrenCollapsible(false);
    setHandleWidth(6);
    setStretchFactor(1, 1);
    const int em = fontMetrics().horizontalAdvance('0');
    setSizes({47 * em, 80 * em, 43 * em});

    connect(&document, &Document::attachmentsChanged, this, [this] {
        // Once the page is laid out, which at the first opening it is not yet.
        QTimer::singleShot(0, this, &Workspace::makeRoomForNames);
    });
    connect(m_layers, &LayerPanel::columnAdded, this, &Workspace::makeRoomForNames);
    connect(network, &NetworkView::layerOpened, this, [this] { m_tabs->setCurrentIndex(DistributionTab); });
    connect(m_findings, &FindingsPanel::revealed, this, [this](bool aboutSamples, bool aboutChannels) {
        m_tabs->setCurrentIndex(aboutSamples ? SamplesTab : aboutChannels ? ChannelsTab : DistributionTab);
    });
}

void Workspace::makeRoomForNames()
{
    const QList<int> now = sizes();
    const int missing = m_layers->wantedWidth() - now[0];
    const int more = std::max(0, std::min(missing, width() * 3 / 8 - now[0]));
    if (more > 0)
        setSizes({now[0] + more, now[1] - more, now[2]});
    if (missing > more)
        m_layers->giveNamesPriority();
}

Canvas& Workspace::currentCanvas() const
{
    return *static_cast<View*>(m_tabs->currentWidget())->mainCanvas();
}

} // namespace calibscope::ui
