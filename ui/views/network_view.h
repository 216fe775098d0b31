#pragma once

#include "core/tensors/layer_info.h"
#include "ui/views/view.h"

class QTreeView;

namespace calibscope::ui {

class TextTableModel;

class NetworkView : public View {
    Q_OBJECT

public:
    explicit NetworkView(Document& document);

signals:
    void layerOpened();

private:
    void showScores();
    void showRanking();
    void open(LayerId layer);

    TextTableModel* m_scores;
    QTreeView* m_table;
    TextTableModel* m_ranking;
    QTreeView* m_rankingTable;
    std::vector<LayerId> m_ranked;
};

} // namespace calibscope::ui
