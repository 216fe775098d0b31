#include "ui/panels/verdict_card.h"

#include "ui/common/text.h"
#include "ui/document/document.h"

#include <QGridLayout>
#include <QPushButton>

namespace calibscope::ui {
namespace {

QString caveatOf(const Overview& overview)
{
    if (!overview.predicted)
        return QObject::tr("SQNR is a proxy. Capture importance to predict errors.");
    if (overview.predicted->coarse)
        return QObject::tr("≈ marks a prediction that may be several times off.");
    return overview.predicted->unreliable ? QObject::tr("? marks predictions that clipping makes unreliable.")
                                          : QObject::tr("Errors are predicted, and add in squares.");
}

} // namespace

VerdictCard::VerdictCard(Document& document)
    : Card(Severity::Hint),
      m_document(document),
      m_lines{new TextLabel(TextLabel::Heading), new TextLabel(TextLabel::Line), new TextLabel(TextLabel::Line),
              new TextLabel(TextLabel::Quiet)},
      m_open(makeButton(tr("Go to"), this, [this] { m_document.focus().setLayer(*m_worstLayer); }))
{
    named(this, tr("Verdict"));
    m_open->setToolTip(tr("Open the worst layer there"));
    m_open->setFixedWidth(m_open->fontMetrics().horizontalAdvance(m_open->text()) + 20);
    auto* layout = new QGridLayout(this);
    layout->setContentsMargins(11, 4, 6, 4);
    layout->setVerticalSpacing(1);
    // Always as many lines, so that the table does not move.
    for (int row = 0; TextLabel * line : m_lines) {
        line->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        layout->addWidget(line, row, 0, 1, row == 1 || row == 2 ? 1 : 2);
        ++row;
    }
    layout->addWidget(m_open, 1, 1, 2, 1);
    layout->setColumnStretch(0, 1);
    connect(&document.calibration(), &Calibration::overviewChanged, this, &VerdictCard::refresh);
}

void VerdictCard::refresh()
{
    const Calibration& calibration = m_document.calibration();
    const Overview& overview = calibration.overview();
    const bool isKnown = calibration.isComplete() && !overview.marks.empty();
    const std::optional<Verdict> verdict = isKnown ? calibration.verdict() : std::nullopt;
    const Finding* cause = verdict ? verdict->cause : nullptr;
    QStringList texts{isKnown ? tr("No layer has a scale")
                              : tr("The worst block appears once all layers are read")};
    if (verdict) {
        texts = {shown(verdict->worstBlock),
                 cause ? tr("Cause: %1").arg(shown(cause->title())) : tr("No finding names a cause there."),
                 cause ? tr("Remedy: %1").arg(shown(cause->action().empty() ? cause->advice() : cause->action()))
                       : QString(),
                 caveatOf(overview)};
    }
    for (qsizetype row = 0; TextLabel * line : m_lines)
        line->setText(texts.value(row++));
    setToolTip(plainTip(texts.join('\n')));
    setSeverity(cause ? cause->worst().severity : Severity::Hint);
    m_worstLayer = verdict ? std::optional(verdict->worstLayer) : std::nullopt;
    m_open->setEnabled(m_worstLayer.has_value());
}

} // namespace calibscope::ui
