#include "ui/models/text_table_model.h"

#include "ui/common/bar_delegate.h"
#include "ui/common/text.h"
#include "ui/common/theme.h"

#include <QPainter>

namespace calibscope::ui {

TextTableModel::TextTableModel(std::vector<Heading> headings, QObject* parent)
    : QAbstractTableModel(parent), m_headings(std::move(headings))
{}

void TextTableModel::setRows(std::vector<Row> rows)
{
    if (rows.size() == m_rows.size() && !rows.empty()) {
        m_rows = std::move(rows);
        emit dataChanged(index(0, 0), index(rowCount() - 1, columnCount() - 1));
        return;
    }
    beginResetModel();
    m_rows = std::move(rows);
    endResetModel();
}

int TextTableModel::rowCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : static_cast<int>(m_rows.size());
}

int TextTableModel::columnCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : static_cast<int>(m_headings.size());
}

QVariant TextTableModel::data(const QModelIndex& index, int role) const
{
    if (!index.isValid())
        return {};
    const Row& row = m_rows[static_cast<size_t>(index.row())];
    switch (role) {
    case Qt::DisplayRole: return row.cells.value(index.column());
    case Qt::DecorationRole: return index.column() == 0 && !row.icon.isNull() ? row.icon : QVariant();
    case Qt::ToolTipRole: return plainTip(row.tip);
    case Qt::ForegroundRole: return row.quiet ? Theme::current().quietInk : QVariant();
    case Qt::TextAlignmentRole: return headerData(index.column(), Qt::Horizontal, role);
    case BarDelegate::shareRole: return row.bars.contains(index.column()) ? row.bars.at(index.column()) : 0;
    case Qt::BackgroundRole:
        return row.chosen ? blend(Theme::current().paper, Theme::current().accent, 0.14) : QVariant();
    default: return {};
    }
}

QVariant TextTableModel::headerData(int section, Qt::Orientation orientation, int role) const
{
    if (orientation != Qt::Horizontal || section < 0 || section >= columnCount())
        return {};
    const Heading& heading = m_headings[static_cast<size_t>(section)];
    switch (role) {
    case Qt::DisplayRole: return heading.title;
    case Qt::ToolTipRole: return plainTip(heading.tip);
    case Qt::TextAlignmentRole: return static_cast<int>(heading.alignment | Qt::AlignVCenter);
    default: return {};
    }
}

QIcon methodDot(std::string_view label, bool filled)
{
    return colorDot(Theme::current().method(label), filled);
}

QIcon colorDot(const QColor& color, bool filled)
{
    QPixmap image(48, 48);
    image.fill(Qt::transparent);
    QPainter painter(&image);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(color, 6));
    painter.setBrush(filled ? QBrush(color) : Qt::NoBrush);
    painter.drawEllipse(QPointF(24, 24), 14, 14);
    return image;
}

} // namespace calibscope::ui
