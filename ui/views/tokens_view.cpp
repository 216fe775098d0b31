#include "ui/views/tokens_view.h"

#include "core/base/numbers.h"
#include "core/findings/diagnosis.h"
#include "core/findings/outlier_tokens.h"
#include "ui/common/text.h"
#include "ui/common/widgets.h"
#include "ui/plots/token_plot.h"

#include <QBoxLayout>

namespace calibscope::ui {
namespace {

QString verdictOn(const AxisExtents& tokens)
{
    const OutlierTokens outliers(tokens);
    if (outliers.peaks.empty())
        return outliers.median > 0 ? TokensView::tr("No position stands out. Click a cell to open its channel.")
                                   : QString();
    std::vector<uint64_t> positions;
    std::ranges::transform(outliers.peaks, std::back_inserter(positions), &Peak::index);
    return TokensView::tr("Without %1, the layer's peak would be %2 instead of %3.")
        .arg(shown(numbered("token", positions)), shown(formatNumber(outliers.restPeak, 3)),
             shown(formatNumber(outliers.peaks[0].magnitude, 3)));
}

} // namespace

TokensView::TokensView(Document& document) : View(document)
{
    followLayer();
    auto* plot = new TokenPlot(document);
    auto* verdict = named(new TextLabel(TextLabel::Wrapped), tr("Token verdict"));
    body()->addWidget(plot);
    controls()->addWidget(verdict, 1);
    connect(&document.focus(), &Focus::detailChanged, this, [verdict, &document] {
        const LayerDetail* detail = document.focus().detail();
        verdict->setText(detail && detail->summary ? verdictOn(detail->summary->extents[AxisRole::Token])
                                                   : QString());
    });
    connect(plot, &TokenPlot::channelClicked, this, [this, &document](uint64_t channel) {
        // The map counts channels along the dump's axis.
        if (document.plan().entryOf(document.focus().layerName()).axes == Axes{})
            document.focus().setChannel(channel);
        emit channelOpened();
    });
}

} // namespace calibscope::ui
