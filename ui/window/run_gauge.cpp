#include "ui/window/run_gauge.h"

#include "core/report/presentation.h"
#include "ui/common/text.h"
#include "ui/common/widgets.h"
#include "ui/panels/run_figures.h"
#include "ui/workbench/workbench.h"

#include <QAction>
#include <QBoxLayout>
#include <QPushButton>

namespace calibscope::ui {

QWidget* makeRunGauge(Workbench& bench, QAction* quantize)
{
    auto* gauge = named(new QWidget, QObject::tr("Measurement"));
    auto* caption = new TextLabel(TextLabel::Line);
    auto* figures = new TextLabel(TextLabel::Heading);
    auto* outdated = new TextLabel(TextLabel::Quiet);
    scaleFont(figures, 1.35);
    QPushButton* button = makeButton(QObject::tr("Quantize"), quantize, [quantize] { quantize->trigger(); });
    button->setToolTip(QObject::tr("Build the model from the plan, and measure it against float"));
    button->setDefault(true);
    auto* row = new QHBoxLayout(gauge);
    row->setContentsMargins(0, 0, 0, 0);
    for (QWidget* part : std::array<QWidget*, 3>{caption, figures, outdated})
        row->addWidget(part);
    row->addSpacing(8);
    row->addWidget(button);

    const auto refresh = [=, &bench] {
        gauge->setVisible(bench.runner.hasModel());
        button->setEnabled(!bench.runner.isBusy());
        const Run* run = bench.runs.mostRelevant();
        const bool isOutdated = run && bench.runs.isOutdated(*run);
        const QString text =
            run ? QObject::tr("%1 at %2").arg(shown(errorText(run->measured.error)), speedUpText(run->measured))
                : QString();
        caption->setText(run ? QObject::tr("Measured") : QObject::tr("Not measured yet"));
        caption->setVisible(!isOutdated);
        figures->setText(text);
        figures->setVisible(run && !isOutdated);
        outdated->setText(QObject::tr("Outdated: %1").arg(text));
        outdated->setVisible(isOutdated);
    };
    QObject::connect(&bench.runs, &Runs::changed, gauge, refresh);
    QObject::connect(&bench.runner, &ModelRunner::changed, gauge, refresh);
    return gauge;
}

} // namespace calibscope::ui
