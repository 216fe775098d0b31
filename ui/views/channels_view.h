#pragma once

#include "ui/views/view.h"

class QComboBox;

namespace calibscope::ui {

class ChannelsView : public View {
    Q_OBJECT

public:
    explicit ChannelsView(Document& document);

private:
    void refresh();

    QComboBox* m_axis;
    TextLabel* m_gain;
};

} // namespace calibscope::ui
