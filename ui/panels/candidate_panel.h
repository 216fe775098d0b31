#pragma once

#include <QTimer>
#include <QWidget>

class QLineEdit;
class QPushButton;
class QTreeView;

namespace calibscope::ui {

class Document;
class Notices;
class SchemeEditor;
class Section;
class TextLabel;
class TextTableModel;

/// The current layer's candidates side by side, and the means to choose one, type a range or change the scheme.
class CandidatePanel : public QWidget {
    Q_OBJECT

public:
    CandidatePanel(Document& document, Notices& notices);

private:
    /// Gives the selected layers, or all, the current layer's choice.
    void applyToSelection();
    void applyToAll();
    void layOut();
    void refresh();
    void showNumbers();
    QString explanation() const;
    void chooseRow(size_t row);
    void takeTypedRange(QLineEdit* field);

    Document& m_document;
    Notices& m_notices;
    TextTableModel* m_model;
    QTreeView* m_table;
    QLineEdit* m_min;
    QLineEdit* m_max;
    SchemeEditor* m_scheme;
    TextLabel* m_explanation;
    QPushButton* m_toSelection;
    QPushButton* m_toAll;
    TextLabel* m_noRange = nullptr;
    Section* m_rangeSection = nullptr;
    Section* m_schemeSection = nullptr;
    QTimer m_patience; ///< While it runs, the numbers shown may lag, so that quick changes do not flicker.
};

} // namespace calibscope::ui
