#pragma once

#include "ui/views/view.h"

class QPushButton;

namespace calibscope::ui {

class Runs;

class SamplesView : public View {
    Q_OBJECT

public:
    SamplesView(Document& document, Runs& runs);

private:
    void refresh();

    TextLabel* m_verdict;
    QPushButton* m_toggle;
    QPushButton* m_includeAll;
};

} // namespace calibscope::ui
