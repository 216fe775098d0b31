#pragma once

#include "core/analysis/result.h"

#include <QAbstractTableModel>

namespace calibscope::ui {

class Document;

/// A row for each layer, in the dump's order.
class LayerModel : public QAbstractTableModel {
    Q_OBJECT

public:
    enum Column {
        Order,
        Name,
        Operator,
        Outline,
        Method,
        Alpha,
        Error,
        Sqnr,
        HeldOutSqnr,
        HeldOutClipped,
        Harm,
        Work,
        Mark,
        ColumnCount
    };
    /// The row's LayerId, as a number.
    static constexpr int layerRole = Qt::UserRole;

    LayerModel(Document& document, QObject* parent);

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

    /// What a column of figures sorts by: the worst is the least. Error gives minus its square, MACs minus their
    /// share, and Method -1 for float, so that those add up; they are positive where the cell is empty.
    double rank(LayerId layer, int column) const;
    /// What stands before the name of a layer that has no scale of its own.
    QString sharingSignOf(LayerId layer) const;

    /// Tab-separated with a heading, for a spreadsheet.
    QString rowsAsText(std::span<const LayerId> layers) const;

private:
    QString text(LayerId layer, int column) const;
    void takeMarks();
    QString tip(LayerId layer) const;

    Document& m_document;
    Indexed<LayerId, Severity> m_marks; ///< As last announced, so that only the rows that change are.
};

} // namespace calibscope::ui
