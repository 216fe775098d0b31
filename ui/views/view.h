#pragma once

#include <QWidget>

class QCheckBox;
class QHBoxLayout;
class QVBoxLayout;

namespace calibscope::ui {

class Document;
class Figure;
class TextLabel;

/// One tab of the centre: a heading, plots, and a row of controls below them.
class View : public QWidget {
public:
    /// The plot that "Save plot" saves: the one with the keyboard focus, or else the first that shows.
    Figure* mainFigure() const;

protected:
    explicit View(Document& document);

    /// Makes the heading name and describe the current layer.
    void followLayer();
    /// Adds it to the controls. It shows only for a smoothed layer.
    QCheckBox* addBeforeSmoothingSwitch();

    Document& document() const { return m_document; }
    TextLabel* title() const { return m_title; }
    TextLabel* subtitle() const { return m_subtitle; }
    QVBoxLayout* body() const { return m_body; }
    QHBoxLayout* controls() const { return m_controls; }

private:
    Document& m_document;
    TextLabel* m_title;
    TextLabel* m_subtitle;
    QVBoxLayout* m_body;
    QHBoxLayout* m_controls;
};

} // namespace calibscope::ui
