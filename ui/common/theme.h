#pragma once

#include <QColor>
#include <QIcon>

#include <string_view>

namespace calibscope {
enum class Severity;
}

namespace calibscope::ui {

/// The colours that a palette lacks, to suit the application's current one.
struct Theme {
    static Theme current();

    QColor method(std::string_view label) const;
    QColor severity(Severity level) const;

    bool dark;
    QColor paper;
    QColor ink;
    QColor quietInk;
    QColor rule;
    QColor bars;
    QColor clipped;
    QColor accent;
    QColor heldOut;
    QColor before;     ///< Values as they were before smoothing.
    QColor importance; ///< And the predicted error that comes of it.
};

enum class Appearance { System, Light, Dark };
void applyAppearance(Appearance appearance);

QColor blend(const QColor& from, const QColor& to, double share);
QColor withAlpha(QColor color, double alpha);

/// One of resources/icons, in the current text colour.
QIcon themedIcon(const QString& name);

} // namespace calibscope::ui
