#pragma once

#include "ui/views/view.h"

class QPushButton;

namespace calibscope::ui {

class DistributionView : public View {
    Q_OBJECT

public:
    explicit DistributionView(Document& document);

private:
    void describeTail();

    QWidget* m_tailRow;
    TextLabel* m_tailText;
    QPushButton* m_exclude;
    uint64_t m_tailSample = 0;
};

} // namespace calibscope::ui
