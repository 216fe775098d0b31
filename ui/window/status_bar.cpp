#include "ui/window/status_bar.h"

#include "core/base/numbers.h"
#include "ui/common/text.h"
#include "ui/common/widgets.h"
#include "ui/document/exporter.h"

#include <QProgressBar>
#include <QPushButton>

namespace calibscope::ui {

StatusBar::StatusBar(Document& document, Exporter& exporter)
    : m_document(document),
      m_exporter(exporter),
      m_facts(named(new TextLabel(TextLabel::Quiet), tr("Dump facts"))),
      m_skipped(makeButton(tr("Skipped datasets"), this, [this] { emit skippedClicked(); })),
      m_progress(named(new QProgressBar, tr("Progress"))),
      m_cancel(makeButton(tr("Cancel"), this,
                          [&document, &exporter] {
                              document.cancel();
                              exporter.cancelSummaries();
                          })),
      m_resume(makeButton(tr("Resume"), this, [&document] { document.resume(); }))
{
    m_facts->setContentsMargins(6, 0, 0, 0);
    m_skipped->setFlat(true);
    m_progress->setFixedWidth(200);
    addWidget(m_facts, 1);
    for (QWidget* widget : std::array<QWidget*, 4>{m_skipped, m_progress, m_cancel, m_resume})
        addPermanentWidget(widget);
    // The plots must not jump when the buttons come and go.
    setFixedHeight(m_cancel->sizeHint().height() + 6);

    connect(&document, &Document::openingChanged, this, &StatusBar::refresh);
    connect(&document, &Document::planChanged, this, &StatusBar::refresh);
    connect(&document.calibration(), &Calibration::progressed, this, &StatusBar::refresh);
    connect(&document.calibration(), &Calibration::overviewChanged, this, &StatusBar::refresh);
    connect(&exporter, &Exporter::progressed, this, &StatusBar::refresh);
    refresh();
}

void StatusBar::refresh()
{
    const Calibration& calibration = m_document.calibration();
    const bool reading = m_document.isOpening() || calibration.isBusy();
    const bool busy = reading || m_exporter.isSummarizing();
    const bool interrupted = !reading && calibration.pendingCount() > 0;
    m_progress->setVisible(busy);
    m_progress->setRange(0, m_document.isOpening() ? 0 : 100);
    m_progress->setValue(
        static_cast<int>(100 * (reading ? calibration.progress() : m_exporter.summaryProgress())));
    m_progress->setFormat(reading ? "%p%" : tr("Saving summary: %p%"));
    m_cancel->setVisible(busy);
    m_resume->setVisible(interrupted);
    if (!m_document.isOpen()) {
        m_facts->clear();
        return m_skipped->hide();
    }

    const Dump& dump = m_document.dump();
    const Plan& plan = m_document.plan();
    QStringList facts{shown(counted(dump.layers.size(), "layer"))};
    if (const uint64_t samples = m_document.inputs().source->sampleCount()) {
        const size_t excluded = plan.selection.excludedSamples.size();
        facts << shown(counted(samples, "sample")) +
                     (excluded > 0 ? tr(", %1 excluded").arg(excluded) : QString());
    }
    if (interrupted)
        facts << tr("cancelled with %1 to go").arg(shown(counted(calibration.pendingCount(), "layer")));
    else if (calibration.overview().values > 0)
        facts << tr("%1 values").arg(shown(formatCount(calibration.overview().values)));
    facts << shown(describe(plan.scheme));
    if (plan.selection.ignoreMasks)
        facts << tr("masks left out");
    if (const auto& heldOut = m_document.inputs().heldOut)
        facts << tr("held-out: %1").arg(shown(heldOut->dump().title()));
    m_facts->setText(facts.join("  ·  "));

    QStringList asides;
    if (!dump.skipped.empty())
        asides << tr("%1 skipped").arg(shown(counted(dump.skipped.size(), "dataset")));
    if (dump.files.size() > dump.inputs.size())
        asides << tr("%1 read").arg(shown(counted(dump.files.size() - dump.inputs.size(), "other file")));
    m_skipped->setText(asides.join(", ") + "…");
    m_skipped->setVisible(!asides.isEmpty());
}

} // namespace calibscope::ui
