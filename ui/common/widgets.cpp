#include "ui/common/widgets.h"

#include "ui/common/bar_delegate.h"
#include "ui/common/text.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QKeyEvent>
#include <QLineEdit>
#include <QPainter>
#include <QPushButton>
#include <QToolButton>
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

/// A checked tool button would look pressed.
class FoldButton : public QToolButton {
public:
    QSize sizeHint() const override
    {
        return {fontMetrics().horizontalAdvance(text()) + arrowRoom + 4, fontMetrics().height() + 6};
    }
    QSize minimumSizeHint() const override { return sizeHint(); }

protected:
    void paintEvent(QPaintEvent*) override
    {
        const Theme theme = Theme::current();
        QPainter painter(this);
        painter.setPen(underMouse() || hasFocus() ? theme.accent : theme.ink);
        painter.drawText(rect().adjusted(arrowRoom, 0, 0, 0), Qt::AlignVCenter, text());
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(QPen(theme.quietInk, 1.5));
        painter.translate(arrowRoom / 2.0, height() / 2.0);
        painter.rotate(isChecked() ? 90 : 0);
        painter.drawPolyline(QPolygonF{{-2, -4}, {2, 0}, {-2, 4}});
    }

private:
    static constexpr int arrowRoom = 18;
};

class Field : public QLineEdit {
protected:
    bool event(QEvent* event) override
    {
        if (event->type() != QEvent::ShortcutOverride)
            return QLineEdit::event(event);
        const auto* press = static_cast<QKeyEvent*>(event);
        constexpr std::array textKeys{Qt::Key_A,    Qt::Key_X,         Qt::Key_V,      Qt::Key_Left, Qt::Key_Right,
                                      Qt::Key_Home, Qt::Key_Backspace, Qt::Key_Delete, Qt::Key_End};
        const bool editsText = !press->modifiers().testFlag(Qt::ControlModifier) ||
                               std::ranges::count(textKeys, press->key()) > 0 ||
                               (press->matches(QKeySequence::Copy) && hasSelectedText());
        return editsText && QLineEdit::event(event);
    }
};

} // namespace

TextLabel::TextLabel(Style style, const QString& text) : m_style(style)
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

void TextLabel::setLayerName(const QString& shortName, const QString& fullName)
{
    m_holdsName = true;
    setText(shortName);
    setToolTip(plainTip(fullName));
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
    const int room = contentsRect().width() + 1;
    QPainter painter(this);
    painter.setPen(m_style == Quiet || m_style == Hint ? Theme::current().quietInk
                                                       : palette().color(QPalette::WindowText));
    painter.drawText(contentsRect(), static_cast<int>(alignment()),
                     m_holdsName ? elidedName(fontMetrics(), text(), room)
                                 : fontMetrics().elidedText(text(), Qt::ElideRight, room));
}

Card::Card(Severity severity) : m_severity(severity) {}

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

QLabel* labelFor(const QString& text, QWidget* control)
{
    auto* label = new QLabel(text);
    label->setBuddy(control);
    return label;
}

void scaleFont(QWidget* widget, double factor)
{
    QFont font = widget->font();
    font.setPointSizeF(factor * font.pointSizeF());
    widget->setFont(font);
}

QToolButton* makeFoldButton(const QString& text)
{
    auto* button = new FoldButton;
    button->setText(text);
    button->setCheckable(true);
    button->setCursor(Qt::PointingHandCursor);
    button->setFocusPolicy(Qt::TabFocus);
    return button;
}

QLineEdit* makeField()
{
    return new Field;
}

QTreeView* makeTable(const QString& name, QAbstractItemModel* model, int stretchColumn)
{
    auto* table = named(new Table, name);
    table->setModel(model);
    table->setItemDelegate(new BarDelegate(stretchColumn, table));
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

void onRowChosen(QTreeView* table, QObject* context, const std::function<void(size_t)>& take)
{
    for (const auto signal : {&QTreeView::clicked, &QTreeView::activated})
        QObject::connect(table, signal, context,
                         [take](const QModelIndex& index) { take(static_cast<size_t>(index.row())); });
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
    const int headingHeight = table->isHeaderHidden() ? 0 : table->header()->sizeHint().height();
    table->setFixedHeight(headingHeight + rows * rowHeight + 2 * table->frameWidth());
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
