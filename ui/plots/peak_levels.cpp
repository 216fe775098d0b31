#include "ui/plots/peak_levels.h"

#include "core/base/numbers.h"
#include "ui/common/text.h"
#include "ui/common/theme.h"
#include "ui/plots/extent_bars.h"

namespace calibscope::ui {

void paintPeakLevels(QPainter& painter, const Frame& frame, double median, const Candidate* chosen)
{
    const Theme theme = Theme::current();
    const bool hasThreshold = chosen && chosen->hasNumbers() && chosen->hasRange();
    const bool crowded = hasThreshold && std::abs(frame.pixelY(median) - frame.pixelY(chosen->range.peak())) < 20;
    paintLevelLine(painter, frame, median, QPen(theme.quietInk, 1, Qt::DashLine),
                   crowded ? QString() : QObject::tr("median  %1").arg(shown(formatNumber(median))));
    if (hasThreshold) {
        paintLevelLine(painter, frame, chosen->range.peak(), QPen(theme.method(chosen->label), 1.5),
                       shown(chosen->label + "  " + formatNumber(chosen->range.peak())));
    }
}

QString peakText(const QString& noun, uint64_t index, double peak, double median)
{
    const QString text = QObject::tr("%1 %2: peak %3").arg(noun).arg(index).arg(shown(formatNumber(peak)));
    return median > 0 ? text + QObject::tr("\n%1× the median").arg(shown(formatNumber(peak / median, 2))) : text;
}

} // namespace calibscope::ui
