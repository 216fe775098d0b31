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
    static constexpr int sortRole = Qt::UserRole;

    LayerModel(Document& document, QObject* parent);

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

    /// Tab-separated with a heading, for a spreadsheet.
    QString rowsAsText(std::span<const LayerId> layers) const;

private:
    QString text(LayerId layer, int column) const;
    QVariant sortKey(LayerId layer, int column) const;
    std::optional<Severity> markOf(const LayerResult* result) const;
    QString tip(LayerId layer) const;

    Document& m_document;
};

} // namespace calibscope::ui
