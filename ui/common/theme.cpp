#include "ui/common/theme.h"

#include "core/findings/diagnosis.h"
#include "core/report/presentation.h"

#include <QApplication>
#include <QFile>
#include <QIconEngine>
#include <QPainter>
#include <QPalette>
#include <QSvgRenderer>

namespace calibscope::ui {
namespace {

/// Draws afresh each time, so that icons follow the palette and are sharp at any scale.
class TintedIcon : public QIconEngine {
public:
    explicit TintedIcon(QByteArray svg) : m_svg(std::move(svg)) {}

    QIconEngine* clone() const override { return new TintedIcon(m_svg); }

    void paint(QPainter* painter, const QRect& rect, QIcon::Mode mode, QIcon::State) override
    {
        const Theme theme = Theme::current();
        const QColor ink = blend(theme.ink, theme.paper, mode == QIcon::Disabled ? 0.7 : 0.1);
        QSvgRenderer(QByteArray(m_svg).replace("currentColor", ink.name().toLatin1())).render(painter, rect);
    }

    QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State state) override
    {
        QPixmap image(size);
        image.fill(Qt::transparent);
        QPainter painter(&image);
        paint(&painter, image.rect(), mode, state);
        return image;
    }

private:
    QByteArray m_svg;
};

QPalette paletteOf(const QColor& window, const QColor& base, const QColor& button, const QColor& text,
                   const QColor& highlight)
{
    QPalette palette(button, window);
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
        palette.setColor(role, text);
        palette.setColor(QPalette::Disabled, role, blend(text, window, 0.55));
    }
    palette.setColor(QPalette::Base, base);
    palette.setColor(QPalette::ToolTipBase, base);
    palette.setColor(QPalette::AlternateBase, blend(base, text, 0.035));
    palette.setColor(QPalette::PlaceholderText, blend(text, base, 0.5));
    palette.setColor(QPalette::Highlight, highlight);
    palette.setColor(QPalette::Link, blend(highlight, text, 0.3).lighter(base.lightness() < 128 ? 130 : 100));
    palette.setColor(QPalette::HighlightedText, Qt::white);
    return palette;
}

} // namespace

Theme Theme::current()
{
    const QPalette palette = QApplication::palette();
    const QColor paper = palette.color(QPalette::Base);
    const QColor ink = palette.color(QPalette::Text);
    const bool dark = paper.lightness() < ink.lightness();
    return {.dark = dark,
            .paper = paper,
            .ink = ink,
            .quietInk = blend(ink, paper, 0.38),
            .rule = blend(ink, paper, 0.9),
            .bars = dark ? QColor(0x62, 0x7C, 0x9C) : QColor(0x8F, 0xA8, 0xC6),
            .clipped = dark ? QColor(0xF2, 0x6D, 0x6D) : QColor(0xD1, 0x3C, 0x3C),
            .accent = dark ? QColor(0x5C, 0xB8, 0xF5) : QColor(0x1F, 0x6F, 0xC4),
            .heldOut = dark ? QColor(0xF0, 0xC0, 0x40) : QColor(0x8A, 0x5A, 0x00),
            .before = dark ? QColor(0x70, 0x64, 0x54) : QColor(0xD9, 0xCD, 0xBC),
            .importance = QColor::fromRgb(methodColor(outputMseId, dark))};
}

QColor Theme::method(std::string_view label) const
{
    return QColor::fromRgb(methodColor(label, dark));
}

QColor Theme::severity(Severity level) const
{
    if (level == Severity::Warning)
        return dark ? QColor(0xF0, 0xB4, 0x29) : QColor(0xC8, 0x84, 0x00);
    return level == Severity::Serious ? clipped : bars;
}

void applyAppearance(Appearance appearance)
{
    if (appearance == Appearance::Light)
        QApplication::setPalette(paletteOf(0xF3F4F6, 0xFFFFFF, 0xF6F7F9, 0x1F2328, 0x1F6FC4));
    else if (appearance == Appearance::Dark)
        QApplication::setPalette(paletteOf(0x262A30, 0x1A1D22, 0x31363D, 0xE3E6EA, 0x2468B0));
    else
        QApplication::setPalette(QPalette());
}

QColor blend(const QColor& from, const QColor& to, double share)
{
    const auto mix = [&](int a, int b) { return qRound(a + (b - a) * share); };
    return {mix(from.red(), to.red()), mix(from.green(), to.green()), mix(from.blue(), to.blue())};
}

QColor withAlpha(QColor color, double alpha)
{
    color.setAlphaF(static_cast<float>(alpha));
    return color;
}

QIcon themedIcon(const QString& name)
{
    QFile file(":/icons/" + name + ".svg");
    file.open(QIODevice::ReadOnly);
    return QIcon(new TintedIcon(file.readAll()));
}

} // namespace calibscope::ui
