// Small widgets and habits that all panels share.
#pragma once

#include "ui/common/theme.h"

#include <QFrame>
#include <QLabel>

class QAbstractItemModel;
class QBoxLayout;
class QLineEdit;
class QPushButton;
class QToolButton;
class QTreeView;

namespace calibscope::ui {

/// Shows its text as it is. A plain QLabel would take a layer called "<b>" for markup.
class TextLabel : public QLabel {
public:
    /// All but `Wrapped` stay on one line, and are cut short rather than widen their panel. A `Hint` is left out.
    enum Style { Line, Quiet, Hint, Heading, Wrapped };

    explicit TextLabel(Style style, const QString& text = {});
    void setLayerName(const QString& shortName, const QString& fullName);
    QSize minimumSizeHint() const override;

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    Style m_style;
    bool m_holdsName = false;
};

/// A tinted box with a coloured edge, for findings and notices.
class Card : public QFrame {
public:
    explicit Card(Severity severity);
    void setSeverity(Severity severity);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    Severity m_severity;
};

/// Gives a control the name by which screen readers announce it, and tests find it.
template <typename Widget>
Widget* named(Widget* widget, const QString& name, const QString& tip = {})
{
    widget->setObjectName(name);
    widget->setAccessibleName(name);
    widget->setToolTip(tip);
    return widget;
}

QPushButton* makeButton(const QString& text, QObject* context, const std::function<void()>& action);

QLabel* labelFor(const QString& text, QWidget* control);

void scaleFont(QWidget* widget, double factor);
/// A checkable one with an arrow, for something that folds away.
QToolButton* makeFoldButton(const QString& text);

/// Leaves the window's shortcuts alone. A plain line edit takes Ctrl+E, Ctrl+W, Ctrl+Z and others for itself.
QLineEdit* makeField();

/// A list with columns, of which the stretched one is elided as layers' names are.
QTreeView* makeTable(const QString& name, QAbstractItemModel* model, int stretchColumn = 0);

/// For a click on a row, or Enter on it.
void onRowChosen(QTreeView* table, QObject* context, const std::function<void(size_t row)>& take);
/// Sets a column just wide enough for its heading and for text like `sample`.
void fitColumn(QTreeView* table, int column, const QString& sample);

/// Makes a table exactly tall enough for its heading and this many rows.
void fitRows(QTreeView* table, int rows);

/// Deletes the widgets of a layout once the event that may have come from one of them is over.
void clearLayout(QBoxLayout* layout);

} // namespace calibscope::ui
