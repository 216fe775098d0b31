#include "ui/plots/sample_plot.h"

#include "core/summary/axis_analysis.h"
#include "ui/common/theme.h"
#include "ui/plots/extent_bars.h"
#include "ui/plots/peak_levels.h"

#include <QPainter>

namespace calibscope::ui {
namespace {

enum Panel { PeakPanel, ErrorPanel, SettlingPanel };

} // namespace

SamplePlot::SamplePlot(Document& document)
    : LayerCanvas(document, tr("Sample peaks"), {5, 3, 2}), m_shares(document, AxisRole::Sample)
{
    followCandidatesAndMarks();
}

QString SamplePlot::prepareLayer(const LayerDetail& detail)
{
    const AxisExtents& samples = detail.summary->extents[AxisRole::Sample];
    if (samples.size() == 0) {
        return tr(
            "No samples can be told apart in this layer: it has no sample_axis attribute, and its first axis is "
            "not as long as that of most others.");
    }
    setHome(indexAxis(samples.length, tr("sample")));
    const std::vector<Peak> peaks = peaksOf(samples);
    m_median = medianOf(peaks);
    setYAxis(PeakPanel,
             {Axis::Linear, {0, peaks[0].magnitude > 0 ? 1.1 * peaks[0].magnitude : 1}, tr("largest magnitude")});

    setPanelShown(ErrorPanel, m_shares.isWanted());
    // Three panels need room for their labels.
    setPanelShown(SettlingPanel, !m_shares.isWanted() || height() > 34 * fontMetrics().height());
    setYAxis(ErrorPanel, m_shares.prepare(samples));

    Curve settling{{}, QPen(Theme::current().accent, 1.6)};
    const std::vector<double> shares = settlingCurve(samples);
    for (size_t record = 0; record < shares.size(); ++record) {
        settling.x.push_back(std::ldexp(static_cast<double>(record), samples.runShift));
        settling.y.push_back(100 * shares[record]);
    }
    settling.dots = shares.size() <= 64;
    setCurves(SettlingPanel, {settling});
    setYAxis(SettlingPanel, {Axis::Linear, {0, 108}, tr("peak so far, %")});
    return {};
}

void SamplePlot::paintData(int panel, QPainter& painter, const Frame& frame)
{
    if (panel == ErrorPanel)
        m_shares.paint(painter, frame);
    if (panel != PeakPanel || !hasLayer())
        return;
    const AxisExtents& samples = focus().detail()->summary->extents[AxisRole::Sample];
    std::set<uint64_t> suspects;
    for (const Observation& observation : focus().detail()->result.observations) {
        for (const uint64_t sample :
             observation.severity == Severity::Serious ? observation.samples : std::vector<uint64_t>())
            suspects.insert(sample >> samples.runShift);
    }
    const auto barOf = [&](size_t record) -> ExtentBar {
        const Range range = samples.range(record);
        const auto tail = focus().tail();
        const bool inTail = tail && (range.min < tail->min || range.max > tail->max);
        return {{0, range.withZero().peak()}, inTail ? 2 : suspects.contains(record) ? 1 : 0};
    };
    const Theme theme = Theme::current();
    paintExtentBars(painter, frame, samples, barOf, std::array{theme.bars, theme.clipped, theme.accent});
}

void SamplePlot::paintOverlay(int panel, QPainter& painter, const Frame& frame)
{
    const Theme theme = Theme::current();
    if (const auto sample = focus().sample())
        paintIndexMark(painter, frame, *sample, withAlpha(theme.accent, 0.14));
    if (panel != PeakPanel)
        return;
    painter.setPen(QPen(theme.quietInk, 1.5));
    for (const uint64_t sample : document().plan().selection.excludedSamples) {
        const QPointF centre(frame.pixelX(static_cast<double>(sample)), frame.rect.bottom() - 12);
        painter.drawLine(centre - QPointF(4, 4), centre + QPointF(4, 4));
        painter.drawLine(centre - QPointF(4, -4), centre + QPointF(4, -4));
    }
    paintPeakLevels(painter, frame, m_median, focus().chosen());
}

std::optional<uint64_t> SamplePlot::sampleAt(int panel, double x) const
{
    return panel == ErrorPanel
               ? m_shares.prominentAt(frame(), x)
               : prominentIndexAt(frame(), focus().detail()->summary->extents[AxisRole::Sample], x);
}

QString SamplePlot::describe(int panel, double x) const
{
    if (!hasLayer())
        return {};
    const AxisExtents& samples = focus().detail()->summary->extents[AxisRole::Sample];
    const auto sample = sampleAt(panel, x);
    if (!sample)
        return {};
    if (document().plan().selection.excludedSamples.contains(*sample))
        return tr("sample %1: excluded").arg(*sample);
    if (!samples.hasValues(*sample >> samples.runShift))
        return tr("sample %1: no finite value").arg(*sample);
    const double peak = samples.range(*sample >> samples.runShift).withZero().peak();
    return peakText(tr("sample"), *sample, peak, m_median) + m_shares.lineAbout(*sample);
}

void SamplePlot::clicked(int panel, double x)
{
    if (hasLayer())
        focus().setSample(sampleAt(panel, x));
}

} // namespace calibscope::ui
