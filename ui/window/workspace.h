#pragma once

#include <QSplitter>

class QTabWidget;

namespace calibscope::ui {

class Figure;
class FindingsPanel;
class LayerPanel;
class ModelView;
struct Workbench;

/// An open document: layers on the left, the views in the middle, candidates and findings on the right.
class Workspace : public QSplitter {
    Q_OBJECT

public:
    enum Tab {
        DistributionTab,
        ChannelsTab,
        TokensTab,
        SamplesTab,
        NetworkTab,
        PrecisionsTab,
        PlannerTab,
        GraphTab,
        ModelTab
    };

    explicit Workspace(Workbench& bench);

    LayerPanel& layers() const { return *m_layers; }
    FindingsPanel& findings() const { return *m_findings; }
    QTabWidget& tabs() const { return *m_tabs; }
    ModelView& modelView() const { return *m_model; }
    Figure& currentFigure() const;

private:
    /// Widens the layer table for long names, up to three eighths of the window.
    void makeRoomForNames();

    LayerPanel* m_layers;
    QTabWidget* m_tabs;
    FindingsPanel* m_findings;
    ModelView* m_model;
    bool m_awaitsTrace = false;
};

} // namespace calibscope::ui
