#include "ui/plots/token_plot.h"

#include "core/base/numbers.h"
#include "core/findings/outlier_tokens.h"
#include "ui/common/text.h"
#include "ui/common/theme.h"
#include "ui/plots/extent_bars.h"
#include "ui/plots/heat_map.h"
#include "ui/plots/peak_levels.h"

#include <QPainter>

namespace calibscope::ui {
namespace {

enum Panel { MapPanel, PeakPanel, LengthPanel };

constexpr size_t mostLabels = 6;

QString indexText(const QString& noun, uint64_t first, const TokenMap::Axis& axis)
{
    const uint64_t last = std::min(first + (uint64_t{1} << axis.runShift), axis.length) - 1;
    return first == last ? QString("%1 %2").arg(noun).arg(first)
                         : QString("%1s %2–%3").arg(noun).arg(first).arg(last);
}

QString spotText(const TokenMap& map, const TokenMap::Spot& spot)
{
    return TokenPlot::tr("%1, %2: %3")
        .arg(indexText(TokenPlot::tr("token"), spot.token, map.tokens),
             indexText(TokenPlot::tr("channel"), spot.channel, map.channels),
             shown(formatNumber(spot.magnitude, 3)));
}

} // namespace

TokenPlot::TokenPlot(Document& document) : LayerCanvas(document, tr("Token map"), {14, 7, 4})
{
    followCandidatesAndMarks();
}

const TokenMap* TokenPlot::map() const
{
    const TokenMap* map = hasLayer() ? focus().tokenMap() : nullptr;
    return map && !map->peaks.empty() ? map : nullptr;
}

QStringList TokenPlot::labels() const
{
    QStringList texts;
    for (const TokenMap::Spot& spot : map() ? m_spots : std::vector<TokenMap::Spot>())
        texts << spotText(*map(), spot);
    return texts;
}

QString TokenPlot::prepareLayer(const LayerDetail& detail)
{
    const AxisExtents& tokens = detail.summary->extents[AxisRole::Token];
    if (tokens.size() == 0)
        return tr("This layer has no token axis. If it should, choose one under File ▸ Reading options.");
    setHome(indexAxis(tokens.length, tr("token position")));
    const std::vector<Peak> peaks = peaksOf(tokens);
    m_median = medianOf(peaks);
    const double top = peaks[0].magnitude > 0 ? peaks[0].magnitude : 1;
    const bool isSteep = m_median > 0 && top > 8 * m_median;
    setYAxis(PeakPanel, isSteep ? Axis{Axis::Log, {m_median / 8, 3 * top}, tr("peak")}
                                : Axis{Axis::Linear, {0, 1.25 * top}, tr("peak")});
    setYAxis(MapPanel, indexAxis(std::max<uint64_t>(
                                     document().dump().infoOf(*focus().layer()).lengthOf(AxisRole::Channel), 1),
                                 tr("channel")));
    m_spots.clear();
    if (map())
        prepareMap(*map());
    else if (!focus().isBusy())
        setPanelShown(LengthPanel, false);
    return {};
}

void TokenPlot::prepareMap(const TokenMap& map)
{
    const double peak = std::max(std::ranges::max(map.peaks), 1e-30F);
    const double usual = std::clamp<double>(map.quantile(0.5), peak * 1e-6, peak);
    m_shades = {std::min(usual / 2, peak / 8), peak};
    m_spots = map.spots(static_cast<float>(std::max(8.0 * map.quantile(0.9), peak / 64)));
    m_spots.resize(std::min(m_spots.size(), mostLabels));

    // The last run of a pooled axis may be short.
    const size_t records = map.counts.size() - (map.tokens.runShift > 0 ? 1 : 0);
    const auto [fewest, most] = std::ranges::minmax(std::span(map.counts).first(records));
    Curve lengths{{}, QPen(Theme::current().accent, 1.6)};
    for (size_t record = 0; record < records; ++record) {
        lengths.x.push_back(std::ldexp(static_cast<double>(record), map.tokens.runShift));
        lengths.y.push_back(100 * static_cast<double>(map.counts[record]) / static_cast<double>(most));
    }
    setPanelShown(LengthPanel, fewest < most);
    setCurves(LengthPanel, {lengths});
    setYAxis(LengthPanel, {Axis::Linear, {0, 112}, tr("reach, %")});
}

void TokenPlot::paintData(int panel, QPainter& painter, const Frame& frame)
{
    if (!hasLayer() || panel == LengthPanel)
        return;
    const Theme theme = Theme::current();
    if (panel == MapPanel && map())
        return paintHeatMap(painter, frame, *map(), m_shades);
    if (panel == MapPanel) {
        painter.setPen(theme.quietInk);
        return painter.drawText(frame.rect, Qt::AlignCenter | Qt::TextWordWrap,
                                focus().isBusy() ? tr("Reading…")
                                : document().session().activations().stored()
                                    ? shown(needsDumpText("The heat map") + '.')
                                    : tr("This layer has no channel axis beside its tokens."));
    }
    const AxisExtents& tokens = focus().detail()->summary->extents[AxisRole::Token];
    const OutlierTokens outliers(tokens);
    const auto barOf = [&](size_t record) -> ExtentBar {
        const double peak = tokens.range(record).withZero().peak();
        return {{frame.y.range.min, std::max(peak, frame.y.range.min)},
                !outliers.peaks.empty() && peak > outliers.restPeak ? 1 : 0};
    };
    paintExtentBars(painter, frame, tokens, barOf, std::array{theme.bars, theme.clipped});
}

void TokenPlot::paintOverlay(int panel, QPainter& painter, const Frame& frame)
{
    if (panel == MapPanel && map())
        paintSpots(painter, frame);
    if (panel == PeakPanel && hasLayer())
        paintPeakLevels(painter, frame, m_median, focus().chosen());
}

void TokenPlot::paintSpots(QPainter& painter, const Frame& frame) const
{
    const Theme theme = Theme::current();
    const QFontMetricsF metrics = painter.fontMetrics();
    const QRectF& panel = frame.rect;
    std::vector<QRectF> taken{paintHeatKey(painter, panel, m_shades)};
    const auto centreOf = [&](const TokenMap::Spot& spot) {
        return QPointF(frame.pixelX(static_cast<double>(spot.token)),
                       frame.pixelY(static_cast<double>(spot.channel)));
    };
    for (const TokenMap::Spot& spot : m_spots)
        taken.push_back(QRectF(centreOf(spot), QSizeF()).adjusted(-8, -8, 8, 8));
    for (const TokenMap::Spot& spot : m_spots) {
        const QPointF centre = centreOf(spot);
        if (!panel.adjusted(-1, -1, 1, 1).contains(centre))
            continue;
        const QString text = spotText(*map(), spot);
        QRectF box(0, 0, metrics.horizontalAdvance(text) + 12, metrics.height() + 4);
        const bool toRight = centre.x() + 28 + box.width() < panel.right();
        box.moveLeft(toRight ? centre.x() + 28 : centre.x() - 28 - box.width());
        // Ever further above and below its cell, until it is free.
        for (int step = 0; step < 16; ++step) {
            const int rows = (step + 1) / 2 * (step % 2 == 0 ? 1 : -1);
            box.moveTop(std::clamp(centre.y() + (rows - 0.5) * (box.height() + 3), panel.top() + 2,
                                   std::max(panel.bottom() - box.height(), panel.top() + 4) - 2));
            if (std::ranges::none_of(taken, [&](const QRectF& other) { return other.intersects(box); }))
                break;
        }
        taken.push_back(box);
        painter.setPen(QPen(theme.ink, 1));
        QLineF leader(QPointF(toRight ? box.left() : box.right(), box.center().y()), centre);
        leader.setLength(leader.length() - 6);
        painter.drawLine(leader);
        painter.setBrush(Qt::NoBrush);
        painter.drawEllipse(centre, 6, 6);
        painter.setPen(theme.quietInk);
        painter.setBrush(withAlpha(theme.paper, 0.94));
        painter.drawRoundedRect(box, 3, 3);
        painter.setPen(theme.ink);
        painter.drawText(box, Qt::AlignCenter, text);
    }
}

std::optional<TokenMap::Spot> TokenPlot::spotUnderPointer() const
{
    return map() && pointer()
               ? greatestWithin(frame(MapPanel), *map(), QRectF(*pointer(), QSizeF()).adjusted(-2, -2, 2, 2))
               : std::nullopt;
}

QString TokenPlot::describe(int panel, double x) const
{
    if (panel == MapPanel) {
        const auto spot = spotUnderPointer();
        return spot ? spotText(*map(), *spot) : QString();
    }
    if (!hasLayer())
        return {};
    const AxisExtents& tokens = focus().detail()->summary->extents[AxisRole::Token];
    const auto token = prominentIndexAt(frame(), tokens, x);
    if (!token || !tokens.hasValues(*token >> tokens.runShift))
        return {};
    const double peak = tokens.range(*token >> tokens.runShift).withZero().peak();
    QString text = peakText(tr("token"), *token, peak, m_median);
    if (panel == LengthPanel && map()) {
        const auto count = static_cast<double>(map()->counts[*token >> map()->tokens.runShift]);
        text += tr("\n%1 of the sequences reach it")
                    .arg(shown(formatShare(count / static_cast<double>(std::ranges::max(map()->counts)))));
    }
    return text;
}

void TokenPlot::clicked(int panel, double)
{
    if (const auto spot = panel == MapPanel ? spotUnderPointer() : std::nullopt)
        emit channelClicked(spot->channel);
}

} // namespace calibscope::ui
