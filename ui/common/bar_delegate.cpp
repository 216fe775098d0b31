#include "ui/common/bar_delegate.h"

#include "ui/common/theme.h"

#include <QPainter>

#include <algorithm>

namespace calibscope::ui {

void BarDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const
{
    QStyledItemDelegate::paint(painter, option, index);
    const double share = index.data(shareRole).toDouble();
    if (share <= 0)
        return;
    QRectF bar = option.rect.adjusted(2, 2, 0, -2);
    bar.setLeft(bar.right() - std::min(share, 1.0) * bar.width());
    const bool selected = option.state.testFlag(QStyle::State_Selected);
    painter->fillRect(
        bar,
        withAlpha(selected ? option.palette.color(QPalette::HighlightedText) : Theme::current().importance, 0.22));
}

} // namespace calibscope::ui
