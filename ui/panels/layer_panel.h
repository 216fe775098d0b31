#pragma once

#include "core/tensors/layer_info.h"

#include <QWidget>

class QLineEdit;
class QMenu;
class QTreeView;

namespace calibscope::ui {

class Document;
class LayerFilter;
class LayerModel;

/// The table of layers under its filter. Its current row is the focus's layer.
class LayerPanel : public QWidget {
    Q_OBJECT

public:
    explicit LayerPanel(Document& document);

    /// Moves through the rows as they are filtered and sorted.
    void step(int rows);
    /// How wide it would have to be to show most names whole.
    int wantedWidth() const;
    /// If it cannot be that wide: the outlines make way for the columns of a model's work and smoothing.
    void giveNamesPriority();
    void startFiltering();
    void selectAll();
    void copyRows();
    void setContextMenu(QMenu* menu);

signals:
    /// It takes its room from the names.
    void columnAdded();

private:
    std::vector<LayerId> selectedLayers() const;
    void followFocus();
    void showColumns();
    void showAlphaIfAny();

    Document& m_document;
    LayerModel* m_model;
    LayerFilter* m_filter;
    QLineEdit* m_pattern;
    QTreeView* m_table;
};

} // namespace calibscope::ui
