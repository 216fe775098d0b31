#include "ui/plots/channel_plots.h"

#include "core/base/numbers.h"
#include "core/findings/erased_channels.h"
#include "core/report/presentation.h"
#include "core/summary/axis_analysis.h"
#include "ui/common/text.h"
#include "ui/common/theme.h"
#include "ui/plots/callouts.h"
#include "ui/plots/extent_bars.h"

#include <QPainter>

namespace calibscope::ui {
namespace {

constexpr int errorPanel = 1;

const Candidate* tensorChoice(const Focus& focus)
{
    const Candidate* chosen = focus.chosen();
    return chosen && chosen->hasNumbers() && chosen->hasOneScale() ? chosen : nullptr;
}

std::array<QColor, 4> barColors()
{
    const Theme theme = Theme::current();
    return {theme.bars, theme.severity(Severity::Warning), blend(theme.clipped, theme.paper, 0.15), theme.accent};
}

/// Up to six channels that are at least four times as wide as three quarters of the others.
std::vector<Callout> outliersOf(const AxisExtents& channels, Range view, bool asMagnitudes)
{
    constexpr size_t mostLabelled = 6;
    std::vector<Peak> peaks = nonZeroPeaksOf(channels);
    if (peaks.size() < 2)
        return {};
    const double least = 4 * peaks[std::max<size_t>(peaks.size() / 4, 1)].magnitude;
    std::vector<Callout> outliers;
    for (size_t i = 0; peaks[i].magnitude >= least && outliers.size() < mostLabelled; ++i) {
        const auto x = static_cast<double>(peaks[i].index);
        const bool pointsUp =
            asMagnitudes || channels.range(peaks[i].index >> channels.runShift).max == peaks[i].magnitude;
        if (x >= view.min && x <= view.max) {
            outliers.push_back({x, pointsUp ? peaks[i].magnitude : -peaks[i].magnitude,
                                QObject::tr("ch %1: %2×")
                                    .arg(peaks[i].index)
                                    .arg(shown(formatNumber(peaks[i].magnitude / medianOf(peaks), 2)))});
        }
    }
    return outliers;
}

} // namespace

ChannelRangePlot::ChannelRangePlot(Document& document)
    : LayerCanvas(document, tr("Channel ranges"), {5, 3}), m_shares(document, AxisRole::Channel)
{
    followCandidatesAndMarks();
}

void ChannelRangePlot::setLogarithmic(bool log)
{
    m_log = log;
    redraw();
}

void ChannelRangePlot::setBeforeSmoothing(bool shown)
{
    m_beforeSmoothing = shown;
    redraw();
}

const Summary* ChannelRangePlot::before() const
{
    return m_beforeSmoothing ? focus().detail()->summaryBefore.get() : nullptr;
}

QString ChannelRangePlot::prepareLayer(const LayerDetail& detail)
{
    if (detail.summary->extents[AxisRole::Channel].size() == 0)
        return tr("This layer has no channel axis.");
    setHome(indexAxis(detail.info.lengthOf(AxisRole::Channel), tr("channel")));
    Range range = detail.summary->range().withZero();
    if (before())
        range = {std::min(range.min, before()->range().min), std::max(range.max, before()->range().max)};
    const double margin = range.width() > 0 ? 0.08 * range.width() : 1;
    if (m_log && range.width() > 0) {
        std::vector<Peak> peaks = nonZeroPeaksOf(detail.summary->extents[AxisRole::Channel]);
        setYAxis(0, {Axis::Log, {medianOf(peaks) / 30, 2 * range.peak()}, tr("largest magnitude")});
    } else {
        setYAxis(0, {Axis::Linear, {range.min - margin, range.max + margin}, tr("value range")});
    }
    const auto colors = barColors();
    std::vector<Curve> legend = before() ? smoothingKey() : std::vector<Curve>();
    legend.push_back({tr("≤ 2 levels"), QPen(colors[1], 5)});
    legend.push_back({tr("clipped"), QPen(colors[2], 5)});
    if (focus().tail())
        legend.push_back({tr("in the selected tail"), QPen(colors[3], 5)});
    m_outliers = outliersOf(detail.summary->extents[AxisRole::Channel], frame().x.range, m_log);
    if (!m_outliers.empty())
        legend.push_back(
            {tr("× median"), QPen(Theme::current().ink, 7, Qt::SolidLine, Qt::RoundCap), {}, {}, true});
    setCurves(0, legend);
    setPanelShown(errorPanel, m_shares.isWanted());
    setYAxis(errorPanel, m_shares.prepare(detail.summary->extents[AxisRole::Channel]));
    return {};
}

void ChannelRangePlot::paintData(int panel, QPainter& painter, const Frame& frame)
{
    if (panel == errorPanel)
        return m_shares.paint(painter, frame);
    if (!hasLayer())
        return;
    const AxisExtents& channels = focus().detail()->summary->extents[AxisRole::Channel];
    const Candidate* chosen = tensorChoice(focus());
    const auto drawnFor = [&](Range span) { return m_log ? Range{0, span.withZero().peak()} : span; };
    if (before()) {
        const AxisExtents& former = before()->extents[AxisRole::Channel];
        paintExtentBars(
            painter, frame, former,
            [&](size_t record) {
                return ExtentBar{drawnFor(former.range(record)), 0};
            },
            std::array{Theme::current().before});
    }
    const auto barOf = [&](size_t record) -> ExtentBar {
        const Range span = channels.range(record);
        const Range drawn = drawnFor(span);
        const auto leaves = [&](Range kept) { return span.min < kept.min || span.max > kept.max; };
        if (focus().tail() && leaves(*focus().tail()))
            return {drawn, 3};
        if (!chosen)
            return {drawn, 0};
        const bool erased = ErasedChannels(*focus().detail()->summary, chosen->quantizer).contains(record);
        return {drawn, leaves(chosen->quantizer.unclipped()) ? 2 : erased ? 1 : 0};
    };
    paintExtentBars(painter, frame, channels, barOf, barColors());
}

void ChannelRangePlot::paintOverlay(int panel, QPainter& painter, const Frame& frame)
{
    const Theme theme = Theme::current();
    if (const auto channel = focus().channel())
        paintIndexMark(painter, frame, *channel, withAlpha(theme.accent, 0.2));
    std::vector<QRectF> labels;
    if (const Candidate* chosen = tensorChoice(focus()); chosen && panel != errorPanel) {
        const QPen pen(theme.method(chosen->label), 1.5);
        for (const Threshold& end :
             thresholdsOf({chosen, 1}, m_log ? ValueAxis::Magnitude : ValueAxis::Signed, *focus().distribution()))
            labels.push_back(
                paintLevelLine(painter, frame, end.x, pen,
                               end.labelled ? shown(chosen->label + "  " + formatNumber(end.x)) : QString()));
    }
    if (panel != errorPanel && hasLayer())
        paintCallouts(painter, frame, m_outliers, theme.ink, labels);
}

std::optional<uint64_t> ChannelRangePlot::channelAt(int panel, double x) const
{
    if (panel == errorPanel)
        return m_shares.prominentAt(frame(), x);
    const Summary& prominent = before() ? *before() : *focus().detail()->summary;
    return prominentIndexAt(frame(), prominent.extents[AxisRole::Channel], x);
}

QString ChannelRangePlot::describe(int panel, double x) const
{
    if (!hasLayer())
        return {};
    const AxisExtents& channels = focus().detail()->summary->extents[AxisRole::Channel];
    const auto channel = channelAt(panel, x);
    if (!channel || !channels.hasValues(*channel >> channels.runShift))
        return {};
    const Range range = channels.range(*channel >> channels.runShift);
    QString text = tr("channel %1: %2").arg(*channel).arg(shown(rangeText(range)));
    if (const auto& former = focus().detail()->summaryBefore)
        text +=
            tr("\nbefore smoothing: %1")
                .arg(shown(rangeText(former->extents[AxisRole::Channel].range(*channel >> channels.runShift))));
    if (const Candidate* chosen = tensorChoice(focus()))
        text += tr("\nspans %1")
                    .arg(shown(counted(static_cast<uint64_t>(chosen->quantizer.levelsWithin(range)), "level")));
    return text + m_shares.lineAbout(*channel);
}

void ChannelRangePlot::clicked(int panel, double x)
{
    if (const auto channel = hasLayer() ? channelAt(panel, x) : std::nullopt)
        focus().setChannel(channel);
}

ChannelHistogramPlot::ChannelHistogramPlot(Document& document)
    : LayerCanvas(document, tr("Channel histogram"), {1})
{
    followCandidatesAndMarks();
}

QString ChannelHistogramPlot::prepareLayer(const LayerDetail& detail)
{
    const Distribution* values = focus().channelDistribution();
    if (!values)
        return tr("Reading…");
    if (values->count() == values->zeros)
        return tr("Channel %1 has no value other than zero.").arg(*focus().channel());
    Axis home = homeAxis(ValueAxis::Signed, *values);
    home.label = tr("values of channel %1, and their quantization levels").arg(*focus().channel());
    const Factors& factors = detail.result.factors;
    if (detail.info.axes[AxisRole::Channel] == factors.axis && *focus().channel() < factors.values().size())
        home.label = tr("values of channel %1 divided by %2, and their quantization levels")
                         .arg(*focus().channel())
                         .arg(shown(formatNumber(factors.values()[*focus().channel()], 3)));
    setHome(home);
    m_bars = HistogramBars(*values, ValueAxis::Signed, frame().x, width() / 2.0);
    m_levels = levelCountsOf(*values, focus().chosen(), ValueAxis::Signed);
    setYAxis(0,
             HistogramBars::countAxis(std::max(m_bars.tallest(), tallestLevel(m_levels, frame().x.range)), true));
    return {};
}

void ChannelHistogramPlot::paintData(int, QPainter& painter, const Frame& frame)
{
    m_bars.paint(painter, frame, blend(Theme::current().bars, Theme::current().paper, 0.2));
}

void ChannelHistogramPlot::paintOverlay(int, QPainter& painter, const Frame& frame)
{
    const Distribution* values = focus().channelDistribution();
    if (const Candidate* chosen = tensorChoice(focus()); chosen && values) {
        paintClipped(painter, frame, m_bars, *chosen, ValueAxis::Signed, focus().detail()->result.discardedBelow);
        paintLevels(painter, frame, m_levels, Theme::current().method(chosen->label));
        paintThresholdLines(painter, frame, thresholdsOf({chosen, 1}, ValueAxis::Signed, *values), chosen);
    }
}

QString ChannelHistogramPlot::describe(int, double x) const
{
    return describeBin(m_bars, x);
}

} // namespace calibscope::ui
