#pragma once

#include "ui/workbench/workbench.h"

#include <QSet>
#include <QWidget>

class QVBoxLayout;

namespace calibscope::ui {

/// Problems, and warnings about the data, above the work rather than in its way.
class Banner : public QWidget {
    Q_OBJECT

public:
    explicit Banner(Workbench& bench);

private:
    std::vector<Notice> dataNotices() const;
    void refresh();

    Workbench& m_bench;
    QSet<QString> m_dismissed; ///< The texts of data notices, which would otherwise come back with each change.
    QStringList m_showing;
    QVBoxLayout* m_layout;
};

} // namespace calibscope::ui
