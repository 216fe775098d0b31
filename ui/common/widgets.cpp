#include "ui/common/widgets.h"

#include "ui/common/bar_delegate.h"
#include "ui/common/text.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QPainter>
#include <QPushButton>
#include <QTreeView>

namespace calibscope::ui {
namespace {

class Table : public QTreeView {
protected:
    /// Rows are all alike, so nothing needs laying out. QTreeView would visit every changed cell, seen or not.
    void dataChanged(const QModelIndex& first, const QModelIndex& last, const QList<int>& roles) override
    {
        constexpr int screenful = 100;
        if (last.row() - first.row() > screenful)
            viewport()->update();
        else
            QTreeView::dataChanged(first, last, roles);
    }
};

} // namespace

TextLabel::TextLabel(Style style, const QString& text, QWidget* parent) : QLabel(parent), m_style(style)
{
    setTextFormat(Qt::PlainText);
    setText(text);
    setWordWrap(style == Wrapped);
    if (style == Wrapped)
        setTextInteractionFlags(Qt::TextSelectableByMouse);
    QFont bold = font();
    bold.setBold(style == Heading);
    setFont(bold);
}

QSize TextLabel::minimumSizeHint() const
{
    return {0, QLabel::minimumSizeHint().height()};
}

void TextLabel::paintEvent(QPaintEvent* event)
{
    if (m_style == Wrapped)
        return QLabel::paintEvent(event);
    if (m_style == Hint && fontMetrics().horizontalAdvance(text()) > contentsRect().width())
        return;
    QPainter painter(this);
    painter.setPen(m_style == Quiet || m_style == Hint ? Theme::current().quietInk
                                                       : palette().color(QPalette::WindowText));
    painter.drawText(contentsRect(), static_cast<int>(alignment()),
                     fontMetrics().elidedText(text(), Qt::ElideRight, contentsRect().width() + 1));
}

Card::Card(Severity severity, QWidget* parent) : QFrame(parent), m_severity(severity) {}

void Card::setSeverity(Severity severity)
{
    m_severity = severity;
    update();
}

void Card::paintEvent(QPaintEvent*)
{
    const Theme theme = Theme::current();
    QPainter painter(this);
    painter.fillRect(rect(), blend(theme.paper, theme.severity(m_severity), 0.1));
    painter.fillRect(0, 0, 3, height(), theme.severity(m_severity));
}

QPushButton* makeButton(const QString& text, QObject* context, const std::function<void()>& action)
{
    auto* button = named(new QPushButton(menuText(text)), text);
    button->setAutoDefault(false);
    QObject::connect(button, &QPushButton::clicked, context, action);
    return button;
}

QTreeView* makeTable(const QString& name, QAbstractItemModel* model, int stretchColumn)
{
    auto* table = named(new Table, name);
    table->setModel(model);
    table->setItemDelegate(new BarDelegate(table));
    table->setRootIsDecorated(false);
    table->setUniformRowHeights(true);
    table->setAllColumnsShowFocus(true);
    table->setEditTriggers(QAbstractItemView::NoEditTriggers);
    table->setTextElideMode(Qt::ElideMiddle);
    table->header()->setStretchLastSection(false);
    table->header()->setMinimumSectionSize(20);
    table->header()->setSectionResizeMode(stretchColumn, QHeaderView::Stretch);
    return table;
}

void fitColumn(QTreeView* table, int column, const QString& sample)
{
    const QString heading = table->model()->headerData(column, Qt::Horizontal).toString();
    const QFontMetrics metrics = table->fontMetrics();
    table->setColumnWidth(column,
                          std::max(metrics.horizontalAdvance(sample), metrics.horizontalAdvance(heading)) + 12);
}

void fitRows(QTreeView* table, int rows)
{
    const int rowHeight = std::max(table->sizeHintForRow(0), table->fontMetrics().height());
    table->setFixedHeight(table->header()->sizeHint().height() + rows * rowHeight + 2 * table->frameWidth());
}

void clearLayout(QBoxLayout* layout)
{
    while (const std::unique_ptr<QLayoutItem> item{layout->takeAt(0)}) {
        if (QWidget* widget = item->widget()) {
            widget->hide();
            widget->deleteLater();
        }
    }
}

} // namespace calibscope::ui
