#pragma once

#include "core/findings/diagnosis.h"

#include <QWidget>

class QScrollArea;
class QVBoxLayout;

namespace calibscope::ui {

class Document;
class TextLabel;

/// Each finding as a sentence, with buttons to see it and to act on it.
class FindingsPanel : public QWidget {
    Q_OBJECT

public:
    explicit FindingsPanel(Document& document);

    void showNext();

signals:
    /// The focus is on the finding's worst layer, and on its sample or channel if it names one.
    void revealed(const calibscope::Observation& observation);

private:
    void refresh();
    /// The others are quiet, and folded away.
    size_t cardCount() const;
    QWidget* makeCard(size_t index);
    QString gainOf(size_t index) const;
    void reveal(size_t index);

    Document& m_document;
    TextLabel* m_heading;
    QScrollArea* m_scroller;
    QVBoxLayout* m_cards;
    QStringList m_showing;
    size_t m_next = 0;
    bool m_showsQuiet = false;
};

} // namespace calibscope::ui
