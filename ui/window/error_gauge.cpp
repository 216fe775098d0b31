#include "ui/window/error_gauge.h"

#include "core/report/presentation.h"
#include "ui/common/text.h"
#include "ui/common/widgets.h"
#include "ui/document/document.h"

#include <QBoxLayout>
#include <QEvent>

namespace calibscope::ui {
namespace {

void display(const Forecast& forecast, QLabel* figure, QLabel* caveat)
{
    const std::optional<ModelError> total = forecast.total();
    // Layers without a prediction can only add to it.
    figure->setText(total ? (total->unknown > 0 ? "≥" : "") + shown(predictionText(total)).remove('?')
                    : forecast.lags() ? "…"
                                      : "–");
    caveat->setText(total && total->unreliable ? QObject::tr("unreliable") : QString());

    const Theme theme = Theme::current();
    QPalette colors;
    colors.setColor(QPalette::WindowText, forecast.lags()              ? theme.quietInk
                                          : total && total->unreliable ? theme.severity(Severity::Warning)
                                                                       : theme.importance);
    figure->setPalette(colors);
    caveat->setPalette(colors);

    QStringList tip{shown(predictionMeaning)};
    for (const std::string& remark : total ? remarksOn(*total) : std::vector<std::string>())
        tip << shown(remark);
    figure->parentWidget()->setToolTip(plainTip(tip.join('\n')));
}

class Gauge : public QWidget {
public:
    using QWidget::QWidget;

    std::function<void()> recolor;

protected:
    void changeEvent(QEvent* event) override
    {
        if (event->type() == QEvent::PaletteChange && recolor)
            recolor();
    }
};

} // namespace

QWidget* makeErrorGauge(Document& document, QWidget* parent)
{
    auto* gauge = new Gauge(parent);
    auto* figure = named(new TextLabel(TextLabel::Heading), QObject::tr("Predicted output error"));
    auto* caveat = named(new TextLabel(TextLabel::Line), QObject::tr("Prediction caveat"));
    scaleFont(figure, 1.35);
    // A fixed width spares the window a new layout in each frame of a drag.
    figure->setFixedWidth(figure->fontMetrics().horizontalAdvance("≥≈00.00%"));
    caveat->setFixedWidth(caveat->fontMetrics().horizontalAdvance(QObject::tr("unreliable")) + 2);

    auto* row = new QHBoxLayout(gauge);
    row->setContentsMargins(0, 0, 0, 0);
    row->addWidget(new TextLabel(TextLabel::Line, QObject::tr("Predicted output error")));
    row->addWidget(figure);
    row->addWidget(caveat);

    const auto refresh = [=, &document] {
        gauge->setVisible(document.forecast().isAvailable());
        if (!gauge->isHidden())
            display(document.forecast(), figure, caveat);
    };
    QObject::connect(&document.forecast(), &Forecast::changed, gauge, refresh);
    QObject::connect(&document, &Document::changed, gauge, refresh);
    gauge->recolor = refresh;
    gauge->hide();
    return gauge;
}

} // namespace calibscope::ui
