#include "ui/plots/heat_map.h"

#include "core/base/numbers.h"
#include "ui/common/text.h"
#include "ui/common/theme.h"

#include <QPainter>

#include <algorithm>
#include <cmath>

namespace calibscope::ui {
namespace {

constexpr size_t shadeCount = 256;

/// Lightness runs one way, so that the order survives colour blindness and a grey print.
std::array<QRgb, shadeCount> makeShades()
{
    using Stops = std::array<QRgb, 5>;
    const Stops stops = Theme::current().dark ? Stops{0x1C2333, 0x2F4F8F, 0x9A4FB0, 0xFF7A59, 0xFFF2A8}
                                              : Stops{0xEEF3FA, 0x9DBBE3, 0xA06CC4, 0xD1324B, 0x47061A};
    std::array<QRgb, shadeCount> shades{};
    for (size_t i = 0; i < shades.size(); ++i) {
        const double place = static_cast<double>(i) / shadeCount * (stops.size() - 1);
        const auto stop = static_cast<size_t>(place);
        shades[i] = blend(stops[stop], stops[stop + 1], place - std::floor(place)).rgb();
    }
    return shades;
}

struct Records {
    size_t begin = 0;
    size_t end = 0;
};

/// Those that lie between two values of an index axis.
Records recordsBetween(const TokenMap::Axis& axis, double from, double to)
{
    const auto length = static_cast<double>(axis.length);
    if (to <= -0.5 || from >= length - 0.5)
        return {};
    const auto recordAt = [&](double value) {
        return static_cast<size_t>(std::clamp(value + 0.5, 0.0, length - 1)) >> axis.runShift;
    };
    return {recordAt(from), recordAt(to) + 1};
}

} // namespace

void paintHeatMap(QPainter& painter, const Frame& frame, const TokenMap& map, Range shades)
{
    const auto colors = makeShades();
    const QRect area = frame.rect.toRect();
    QImage image(area.size(), QImage::Format_ARGB32);
    image.fill(Qt::transparent);
    std::vector<Records> rows;
    for (int y = area.top(); y <= area.bottom(); ++y)
        rows.push_back(recordsBetween(map.channels, frame.valueY(y + 1), frame.valueY(y)));
    const double perOctave = (shadeCount - 1) / std::log2(shades.max / shades.min);
    std::vector<float> peaks(map.channels.size());
    std::vector<QRgb> column(rows.size());
    Records drawn;
    for (int x = 0; x < area.width(); ++x) {
        const Records tokens =
            recordsBetween(map.tokens, frame.valueX(area.left() + x), frame.valueX(area.left() + x + 1));
        if (tokens.begin != drawn.begin || tokens.end != drawn.end) {
            drawn = tokens;
            std::ranges::fill(peaks, TokenMap::noValue);
            for (size_t token = tokens.begin; token < tokens.end; ++token) {
                for (size_t channel = 0; channel < peaks.size(); ++channel)
                    peaks[channel] = std::max(peaks[channel], map.at(token, channel));
            }
            std::ranges::transform(rows, column.begin(), [&](Records channels) -> QRgb {
                float peak = TokenMap::noValue;
                for (size_t channel = channels.begin; channel < channels.end; ++channel)
                    peak = std::max(peak, peaks[channel]);
                const double shade =
                    perOctave * std::log2(std::clamp<double>(peak, shades.min, shades.max) / shades.min);
                return peak < 0 ? 0 : colors[static_cast<size_t>(shade)];
            });
        }
        for (int y = 0; y < area.height(); ++y)
            reinterpret_cast<QRgb*>(image.scanLine(y))[x] = column[static_cast<size_t>(y)];
    }
    painter.drawImage(area.topLeft(), image);
}

QRectF paintHeatKey(QPainter& painter, const QRectF& panel, Range shades)
{
    constexpr double barWidth = 96;
    constexpr double gap = 6;
    const Theme theme = Theme::current();
    const QFontMetricsF metrics = painter.fontMetrics();
    const QString low = QObject::tr("|x|  ≤%1").arg(shown(formatNumber(shades.min, 2)));
    const QString high = shown(formatNumber(shades.max, 3));
    QRectF box(0, 0, metrics.horizontalAdvance(low + high) + barWidth + 4 * gap, metrics.height() + gap);
    box.moveTopRight(panel.topRight() + QPointF(-gap, gap));
    painter.setPen(theme.rule);
    painter.setBrush(withAlpha(theme.paper, 0.92));
    painter.drawRoundedRect(box, 3, 3);
    painter.setPen(theme.quietInk);
    painter.drawText(box.adjusted(gap, 0, -gap, 0), Qt::AlignVCenter | Qt::AlignLeft, low);
    painter.drawText(box.adjusted(gap, 0, -gap, 0), Qt::AlignVCenter | Qt::AlignRight, high);
    const auto colors = makeShades();
    painter.drawImage(
        QRectF(box.left() + metrics.horizontalAdvance(low) + 2 * gap, box.center().y() - 4, barWidth, 8),
        QImage(reinterpret_cast<const uchar*>(colors.data()), shadeCount, 1, QImage::Format_RGB32).copy());
    return box;
}

std::optional<TokenMap::Spot> greatestWithin(const Frame& frame, const TokenMap& map, const QRectF& area)
{
    const Records tokens = recordsBetween(map.tokens, frame.valueX(area.left()), frame.valueX(area.right()));
    const Records channels = recordsBetween(map.channels, frame.valueY(area.bottom()), frame.valueY(area.top()));
    TokenMap::Spot greatest{0, 0, TokenMap::noValue};
    for (size_t token = tokens.begin; token < tokens.end; ++token) {
        for (size_t channel = channels.begin; channel < channels.end; ++channel) {
            if (map.at(token, channel) > greatest.magnitude)
                greatest = {token << map.tokens.runShift, channel << map.channels.runShift,
                            map.at(token, channel)};
        }
    }
    return greatest.magnitude >= 0 ? std::optional(greatest) : std::nullopt;
}

} // namespace calibscope::ui
