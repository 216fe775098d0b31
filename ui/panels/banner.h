#pragma once

#include "ui/document/document.h"

#include <QSet>
#include <QWidget>

class QVBoxLayout;

namespace calibscope::ui {

/// Problems, and warnings about the data, above the work rather than in its way.
class Banner : public QWidget {
    Q_OBJECT

public:
    explicit Banner(Document& document);

    void post(const Notice& notice);

private:
    std::vector<Notice> dataNotices() const;
    void refresh();

    Document& m_document;
    std::vector<Notice> m_notices;
    QSet<QString> m_dismissed; ///< The texts of data notices, which would otherwise come back with each change.
    QStringList m_showing;
    QVBoxLayout* m_layout;
};

} // namespace calibscope::ui
