#pragma once

#include "ui/views/view.h"

namespace calibscope::ui {

class TokensView : public View {
    Q_OBJECT

public:
    explicit TokensView(Document& document);

signals:
    void channelOpened();
};

} // namespace calibscope::ui
