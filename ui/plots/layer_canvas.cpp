#include "ui/plots/layer_canvas.h"

#include "ui/common/text.h"
#include "ui/common/theme.h"

namespace calibscope::ui {

LayerCanvas::LayerCanvas(Document& document, const QString& name, const std::vector<int>& heights)
    : Canvas(name, heights), m_document(document)
{
    m_patience.setSingleShot(true);
    m_patience.setInterval(120);
    connect(&m_patience, &QTimer::timeout, this, [this] { redraw(); });
    connect(&focus(), &Focus::detailChanged, this, [this] { focus().detail() ? redraw() : m_patience.start(); });
}

void LayerCanvas::followCandidatesAndMarks()
{
    for (const auto signal : {&Focus::candidatesChanged, &Focus::marksChanged})
        connect(&focus(), signal, this, [this] { hasLayer() ? redraw() : void(); });
}

std::vector<Curve> LayerCanvas::smoothingKey()
{
    const Theme theme = Theme::current();
    return {{tr("before smoothing"), QPen(theme.before, 5)}, {tr("after"), QPen(theme.bars, 5)}};
}

void LayerCanvas::prepare()
{
    const LayerDetail* detail = focus().detail();
    m_patience.stop();
    if (!detail)
        setMessage(focus().isBusy() ? tr("Reading…") : tr("This layer has not been read."));
    else if (detail->result.failure)
        setMessage(shown(detail->result.failure->message));
    else if (detail->summary->count == 0)
        setMessage(tr("This layer has no finite value."));
    else
        setMessage(prepareLayer(*detail));
}

} // namespace calibscope::ui
