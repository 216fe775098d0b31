#include "ui/views/distribution_view.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/summary/axis_analysis.h"
#include "ui/common/text.h"
#include "ui/common/widgets.h"
#include "ui/plots/histogram_plot.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QPushButton>

namespace calibscope::ui {
namespace {

/// "2 of 24 samples (7, 3)", the furthest first.
QString origins(const std::vector<Peak>& peaks, const AxisExtents& extents, const char* noun)
{
    std::vector<std::string> names;
    names.reserve(peaks.size());
    for (const Peak& peak : peaks)
        names.push_back(std::to_string(peak.index) + (extents.runShift > 0 ? "…" : ""));
    if (extents.runShift > 0)
        return shown("the runs of " + std::string(noun) + "s from " + listOfNames(names, 4));
    return QObject::tr("%1 of %2 (%3)")
        .arg(peaks.size())
        .arg(shown(counted(extents.length, noun)), shown(listOfNames(names, 4)));
}

} // namespace

DistributionView::DistributionView(Document& document)
    : View(document),
      m_tailRow(new QWidget),
      m_tailText(named(new TextLabel(TextLabel::Wrapped), tr("Tail origins"))),
      m_exclude(makeButton(tr("Exclude the tail's sample"), this,
                           [this] { this->document().setExcluded(m_tailSample, true); }))
{
    followLayer();
    auto* plot = new HistogramPlot(document);
    auto* tail = new QHBoxLayout(m_tailRow);
    tail->setContentsMargins(12, 2, 12, 6);
    tail->addWidget(m_tailText, 1);
    tail->addWidget(m_exclude);
    tail->addWidget(makeButton(tr("Clear"), this, [&document] { document.focus().setTail(std::nullopt); }));
    m_tailRow->hide();
    body()->addWidget(plot, 1);
    body()->addWidget(m_tailRow);

    auto* axis = named(new QComboBox, tr("Value axis"), tr("A log axis shows the bulk and far outliers together"));
    axis->addItems({tr("signed"), tr("magnitude"), tr("log magnitude")});
    auto* curve = named(new QComboBox, tr("Lower plot"), tr("What the methods minimise, against the threshold"));
    curve->addItems({tr("error curve"), tr("KL curve")});
    // Without a prediction, the error curve is the MSE curve.
    connect(&document, &Document::attachmentsChanged, curve, [curve, &document] {
        if (!document.forecast().isAvailable() && curve->currentIndex() == 2)
            curve->setCurrentIndex(0);
        if (!document.forecast().isAvailable())
            curve->removeItem(2);
        else if (curve->count() == 2)
            curve->addItem(tr("MSE curve"));
    });
    auto* logCounts = named(new QCheckBox(tr("log counts")), tr("Log counts"));
    logCounts->setChecked(true);
    auto* levels = named(new QCheckBox(tr("levels")), tr("Levels"),
                         tr("The dequantized distribution: how many values land on each level"));
    for (QWidget* control : std::array<QWidget*, 4>{axis, curve, logCounts, levels})
        controls()->addWidget(control);
    QCheckBox* before = addBeforeSmoothingSwitch();
    auto* hint = new TextLabel(TextLabel::Hint, tr("Shift-drag traces a tail"));
    hint->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    controls()->addWidget(hint, 1);

    const auto apply = [=] {
        plot->setOptions({static_cast<ValueAxis>(axis->currentIndex()), logCounts->isChecked(),
                          levels->isChecked(), static_cast<HistogramPlot::Objective>(curve->currentIndex()),
                          before->isChecked()});
    };
    for (QComboBox* choice : {axis, curve})
        connect(choice, &QComboBox::currentIndexChanged, this, apply);
    for (QCheckBox* box : {logCounts, levels, before})
        connect(box, &QCheckBox::toggled, this, apply);
    connect(&document.focus(), &Focus::marksChanged, this, &DistributionView::describeTail);
    connect(&document.focus(), &Focus::detailChanged, this, &DistributionView::describeTail);
}

void DistributionView::describeTail()
{
    const Focus& focus = document().focus();
    m_tailRow->setVisible(focus.tail() && focus.distribution());
    if (m_tailRow->isHidden())
        return;
    const Range kept = *focus.tail();
    const Summary& summary = *focus.detail()->summary;
    const Distribution& values = *focus.distribution();
    const auto count = static_cast<uint64_t>(
        std::llround(values.negative.countAbove(-kept.min) + values.positive.countAbove(kept.max)));
    const std::vector<Peak> samples = reachingBeyond(summary.extents[AxisRole::Sample], kept);
    const std::vector<Peak> channels = reachingBeyond(summary.extents[AxisRole::Channel], kept);

    QString text = tr("%1 beyond %2")
                       .arg(shown(counted(count, "value")),
                            shown(formatNumber(std::isfinite(kept.max) ? kept.max : kept.min)));
    if (!samples.empty())
        text += tr(", from %1").arg(origins(samples, summary.extents[AxisRole::Sample], "sample"));
    if (!channels.empty())
        text += tr(", in %1").arg(origins(channels, summary.extents[AxisRole::Channel], "channel"));
    m_tailText->setText(text + '.');
    // A tail that most samples reach is no one's fault.
    m_exclude->setVisible(!samples.empty() && 2 * samples.size() <= summary.extents[AxisRole::Sample].length &&
                          summary.extents[AxisRole::Sample].runShift == 0);
    m_tailSample = samples.empty() ? 0 : samples[0].index;
    m_exclude->setText(tr("Exclude sample %1").arg(m_tailSample));
}

} // namespace calibscope::ui
