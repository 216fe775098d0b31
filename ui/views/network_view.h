#pragma once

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
    void refresh();

    TextTableModel* m_scores;
    QTreeView* m_table;
};

} // namespace calibscope::ui
