#pragma once

#include <QAbstractTableModel>

namespace calibscope::ui {

class Document;

/// A row for each layer, in the dump's order.
class LayerModel : public QAbstractTableModel {
    Q_OBJECT

public:
    enum Column { Order, Name, Outline, Method, Sqnr, HeldOutSqnr, HeldOutClipped, Harm, Mark, ColumnCount };
    static constexpr int sortRole = Qt::UserRole;

    LayerModel(Document& document, QObject* parent);

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

    /// Tab-separated with a heading, for a spreadsheet.
    QString rowsAsText(const QList<int>& rows) const;

private:
    QString text(size_t layer, int column) const;
    QVariant sortKey(size_t layer, int column) const;
    QString tip(size_t layer) const;

    Document& m_document;
};

} // namespace calibscope::ui
