#pragma once

#include "core/findings/diagnosis.h"

#include <QObject>

namespace calibscope::ui {

/// A message for the banner. It replaces an earlier one of the same topic.
struct Notice {
    struct Action {
        QString title;
        std::function<void()> run;
    };

    QString topic;
    QString text;
    Severity severity = Severity::Serious;
    std::vector<Action> actions;
    bool lasting = false; ///< It stays when another document is opened.
};

/// The messages that the user has not dismissed yet.
class Notices : public QObject {
    Q_OBJECT

public:
    const std::vector<Notice>& all() const { return m_notices; }

    /// One without text only withdraws its topic.
    void post(Notice notice);
    void withdraw(const QString& topic) { post({topic}); }
    void keepOnlyLasting();

signals:
    void changed();

private:
    std::vector<Notice> m_notices;
};

} // namespace calibscope::ui
