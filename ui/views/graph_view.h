#pragma once

#include "ui/jobs/job_lane.h"
#include "ui/plots/graph_scene.h"
#include "ui/views/view.h"

class QComboBox;

namespace calibscope::ui {

class GraphPlot;

/// The operators around the current layer. They are laid out in a job, and only while the view shows.
class GraphView : public View {
    Q_OBJECT

public:
    explicit GraphView(Document& document);

    bool isBusy() const { return m_lane.isBusy(); }

signals:
    void layerOpened();

protected:
    void showEvent(QShowEvent* event) override;

private:
    void followCurrentLayer();
    void showAround(const std::string& name);
    void take(const GraphScene::Box& box);
    void offerColorings();

    GraphPlot* m_plot;
    QComboBox* m_extent;
    QComboBox* m_coloring;
    std::shared_ptr<const OperatorGraph> m_graph; ///< Null until a job has read it.
    std::string m_centre;
    bool m_isSelecting = false;
    JobLane m_lane;
};

} // namespace calibscope::ui
