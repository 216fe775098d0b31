#pragma once

#include <QStyledItemDelegate>

namespace calibscope::ui {

/// Draws a bar behind the text of each cell that has a `shareRole`.
class BarDelegate : public QStyledItemDelegate {
public:
    /// The bar's length, from 0 to 1.
    static constexpr int shareRole = Qt::UserRole + 1;

    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override;
};

} // namespace calibscope::ui
