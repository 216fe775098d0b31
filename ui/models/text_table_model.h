#pragma once

#include <QAbstractTableModel>
#include <QIcon>

#include <map>

namespace calibscope::ui {

/// A small, read-only table that its owner fills afresh whenever something changes.
class TextTableModel : public QAbstractTableModel {
public:
    struct Heading {
        QString title;
        QString tip;
        Qt::Alignment alignment = Qt::AlignRight;
    };

    struct Row {
        QStringList cells;
        QIcon icon;
        QString tip;
        bool chosen = false;
        bool quiet = false;
        std::map<int, double> bars; ///< By column, for a `BarDelegate`.
    };

    TextTableModel(std::vector<Heading> headings, QObject* parent);

    /// With as many rows as before, views keep their current row and scroll position.
    void setRows(std::vector<Row> rows);

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    std::vector<Heading> m_headings;
    std::vector<Row> m_rows;
};

/// A method's colour as a dot: filled, or a ring.
QIcon methodDot(std::string_view label, bool filled);
QIcon colorDot(const QColor& color, bool filled);

} // namespace calibscope::ui
