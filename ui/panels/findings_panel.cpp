#include "ui/panels/findings_panel.h"

#include "core/base/numbers.h"
#include "ui/common/text.h"
#include "ui/common/widgets.h"
#include "ui/document/document.h"

#include <QBoxLayout>
#include <QPushButton>
#include <QScrollArea>

namespace calibscope::ui {
namespace {

constexpr size_t mostCards = 50;

} // namespace

FindingsPanel::FindingsPanel(Document& document)
    : m_document(document),
      m_heading(new TextLabel(TextLabel::Heading, tr("Findings"))),
      m_scroller(new QScrollArea),
      m_cards(new QVBoxLayout)
{
    named(this, tr("Findings"));
    auto* content = new QWidget;
    auto* column = new QVBoxLayout(content);
    column->setContentsMargins(0, 0, 0, 0);
    column->addLayout(m_cards);
    column->addStretch();
    m_scroller->setWidget(content);
    m_scroller->setWidgetResizable(true);
    m_scroller->setFrameShape(QFrame::NoFrame);
    m_scroller->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 8, 6, 0);
    layout->addWidget(m_heading);
    layout->addWidget(m_scroller);
    connect(&document.calibration(), &Calibration::overviewChanged, this, &FindingsPanel::refresh);
    connect(&document.calibration(), &Calibration::progressed, this, &FindingsPanel::refresh);
}

void FindingsPanel::refresh()
{
    const Calibration& calibration = m_document.calibration();
    const std::vector<Finding>& findings = calibration.overview().findings;
    m_heading->setText(findings.empty() ? tr("Findings") : tr("Findings (%1)").arg(findings.size()));
    QStringList texts;
    for (const Finding& finding : std::span(findings).first(std::min(findings.size(), mostCards)))
        texts << shown(finding.message);
    if (texts.isEmpty()) {
        texts << (calibration.pendingCount().value_or(0) > 0 || calibration.overview().scores.empty()
                      ? tr("They appear once all layers are read.")
                      : tr("Nothing suspicious was found."));
    }
    if (std::exchange(m_showing, texts) == texts)
        return;
    clearLayout(m_cards);
    m_next = 0;
    if (findings.empty())
        m_cards->addWidget(new TextLabel(TextLabel::Quiet, texts[0]));
    for (size_t index = 0; index < std::min(findings.size(), mostCards); ++index)
        m_cards->addWidget(makeCard(index));
}

QWidget* FindingsPanel::makeCard(size_t index)
{
    const auto findingAt = [this, index]() -> const Finding& {
        return m_document.calibration().overview().findings.at(index);
    };
    const Finding& finding = findingAt();
    auto* buttons = new QHBoxLayout;
    buttons->addWidget(makeButton(tr("Show"), this, [this, index] { reveal(index); }));
    if (const Remedy& remedy = finding.worst().remedy; !remedy.title.empty()) {
        QPushButton* button =
            makeButton(shown(remedy.title), this, [this, findingAt, title = shown(remedy.title)] {
                m_document.edit(title, [&](PlanEditor& editor) { editor.applyRemedy(findingAt()); });
            });
        if (remedy.excludeSamples.empty())
            button->setText(
                tr("%1 in %2").arg(button->text(), shown(counted(finding.worstLayers().size(), "layer"))));
        buttons->addWidget(button);
    }
    buttons->addStretch();

    auto* card = new Card(finding.worst().severity);
    auto* layout = new QVBoxLayout(card);
    layout->setContentsMargins(11, 6, 6, 6);
    layout->addWidget(new TextLabel(TextLabel::Wrapped, shown(finding.message)));
    layout->addLayout(buttons);
    return card;
}

void FindingsPanel::reveal(size_t index)
{
    const Sighting sighting = m_document.calibration().overview().findings.at(index).sightings.front();
    const Observation& observation = sighting.observation;
    Focus& focus = m_document.focus();
    focus.setLayer(sighting.layer);
    if (!observation.samples.empty())
        focus.setSample(observation.samples.front());
    if (!observation.channels.empty())
        focus.setChannel(observation.channels.front());
    m_scroller->ensureWidgetVisible(m_cards->itemAt(static_cast<int>(index))->widget());
    m_next = index + 1;
    emit revealed(!observation.samples.empty(), !observation.channels.empty());
}

void FindingsPanel::showNext()
{
    if (const size_t count = std::min(m_document.calibration().overview().findings.size(), mostCards))
        reveal(m_next % count);
}

} // namespace calibscope::ui
