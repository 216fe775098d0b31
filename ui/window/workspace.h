#pragma once

#include <QSplitter>

class QTabWidget;

namespace calibscope::ui {

class Canvas;
class Document;
class FindingsPanel;
class LayerPanel;
class Notices;

/// An open document: layers on the left, the views in the middle, candidates and findings on the right.
class Workspace : public QSplitter {
    Q_OBJECT

public:
    enum Tab { DistributionTab, ChannelsTab, SamplesTab, NetworkTab, PlannerTab };

    Workspace(Document& document, Notices& notices);

    LayerPanel& layers() const { return *m_layers; }
    FindingsPanel& findings() const { return *m_findings; }
    QTabWidget& tabs() const { return *m_tabs; }
    Canvas& currentCanvas() const;

private:
    /// Widens the layer table for long names, up to three eighths of the window.
    void makeRoomForNames();

    LayerPanel* m_layers;
    QTabWidget* m_tabs;
    FindingsPanel* m_findings;
};

} // namespace calibscope::ui
