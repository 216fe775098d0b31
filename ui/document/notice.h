#pragma once

#include "core/findings/diagnosis.h"

#include <QString>

namespace calibscope::ui {

/// A message for the banner. It replaces an earlier one of the same topic; without text it just withdraws that.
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

} // namespace calibscope::ui
