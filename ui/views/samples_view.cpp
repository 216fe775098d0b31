#include "ui/views/samples_view.h"

#include "core/base/numbers.h"
#include "core/summary/axis_analysis.h"
#include "ui/common/text.h"
#include "ui/common/widgets.h"
#include "ui/plots/run_plots.h"
#include "ui/plots/sample_plot.h"
#include "ui/workbench/runs.h"

#include <QBoxLayout>
#include <QPushButton>

namespace calibscope::ui {
namespace {

/// Judged without the order of the samples, which is an accident: would half as many have found the same peak?
QString verdictOn(const AxisExtents& samples)
{
    const std::vector<Peak> peaks = peaksOf(samples);
    if (peaks.size() < 4 || peaks[0].magnitude == 0)
        return {};
    const double shortfall = 1 - expectedPeakOfHalf(peaks) / peaks[0].magnitude;
    const QString share = shown(formatShare(std::round(1000 * shortfall) / 1000));
    return shortfall < 0.05
               ? SamplesView::tr("The range has settled: half as many samples would miss %1 of it, on average.")
                     .arg(share)
               : SamplesView::tr(
                     "The range has not settled: half as many samples would miss %1 of it, on average.")
                     .arg(share);
}

} // namespace

SamplesView::SamplesView(Document& document, Runs& runs)
    : View(document),
      m_verdict(named(new TextLabel(TextLabel::Wrapped), tr("Settling"))),
      m_toggle(makeButton(tr("Exclude or include the sample"), this,
                          [&document] {
                              const uint64_t sample = document.focus().sample().value_or(0);
                              document.setExcluded(sample,
                                                   !document.plan().selection.excludedSamples.contains(sample));
                          })),
      m_includeAll(makeButton(tr("Include all"), this, [&document] {
          document.editPlan(tr("Include all samples"), [](Plan& plan) { plan.selection.excludedSamples.clear(); });
      }))
{
    followLayer();
    auto* errors = new InputErrorPlot(runs);
    errors->hide();
    body()->addWidget(new SamplePlot(document), 5);
    body()->addWidget(errors, 2);
    connect(&runs, &Runs::changed, errors,
            [errors, &runs] { errors->setVisible(runs.selected() && !runs.selected()->measured.inputs.empty()); });
    controls()->addWidget(m_verdict, 1);
    controls()->addWidget(m_toggle);
    controls()->addWidget(m_includeAll);
    connect(&document.focus(), &Focus::marksChanged, this, &SamplesView::refresh);
    connect(&document, &Document::changed, this, &SamplesView::refresh);
    connect(&document.focus(), &Focus::detailChanged, this, [this, &document] {
        const LayerDetail* detail = document.focus().detail();
        m_verdict->setText(detail && detail->summary ? verdictOn(detail->summary->extents[AxisRole::Sample])
                                                     : QString());
    });
}

void SamplesView::refresh()
{
    const auto sample = document().focus().sample();
    const auto& excluded = document().plan().selection.excludedSamples;
    m_toggle->setEnabled(sample.has_value());
    m_toggle->setText(
        !sample ? tr("Click a sample")
                : (excluded.contains(*sample) ? tr("Include sample %1") : tr("Exclude sample %1")).arg(*sample));
    m_includeAll->setVisible(excluded.size() > (sample && excluded.contains(*sample) ? 1 : 0));
}

} // namespace calibscope::ui
