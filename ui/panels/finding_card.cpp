#include "ui/panels/finding_card.h"

#include "core/base/numbers.h"
#include "core/report/presentation.h"
#include "ui/common/text.h"
#include "ui/document/document.h"
#include "ui/models/text_table_model.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QPushButton>
#include <QToolButton>
#include <QTreeView>

namespace calibscope::ui {
namespace {

enum Column { NameColumn, ErrorColumn, MarkColumn };
constexpr int mostRowsShown = 6;

/// A traced tensor need not be a layer of the dump.
QString nameOf(const Document& document, const Sighting& sighting)
{
    return sighting.layerName == document.session().graph().nameOf(sighting.layer)
               ? document.shortNameOf(sighting.layer)
               : shown(withoutExporterMarks(sighting.layerName));
}

} // namespace

FindingCard::FindingCard(Document& document, size_t index)
    : Card(document.calibration().overview().findings.at(index).worst().severity),
      m_document(document),
      m_index(index),
      m_toggle(makeFoldButton(shown(counted(finding().worstLayers().size(), "layer"))))
{
    named(this, shown(finding().title()));
    const Sighting& worst = finding().sightings.front();
    auto* place = new TextLabel(TextLabel::Line);
    place->setLayerName(nameOf(document, worst), shown(worst.layerName));
    place->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    auto* placeRow = new QHBoxLayout;
    placeRow->setSpacing(4);
    auto* lead = new TextLabel(TextLabel::Quiet, finding().sightings.size() > 1 ? tr("Worst in") : tr("In"));
    lead->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Preferred);
    placeRow->addWidget(lead);
    placeRow->addWidget(place, 1);

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(11, 3, 6, 7);
    layout->setSpacing(3);
    layout->addLayout(makeHeading());
    layout->addLayout(placeRow);
    layout->addWidget(new TextLabel(TextLabel::Wrapped, shown(finding().sentence())));
    if (finding().action().empty())
        layout->addWidget(new TextLabel(TextLabel::Wrapped, shown(finding().advice())));
    layout->addLayout(makeButtons());
    if (finding().predicted()) {
        auto* gain = new TextLabel(TextLabel::Line, gainText());
        gain->setToolTip(tr("The model's predicted output error now, and after this action"));
        const auto restate = [this, gain] { gain->setText(gainText()); };
        connect(&document.alternatives(), &Alternatives::gainsChanged, gain, restate);
        connect(&document.calibration(), &Calibration::overviewChanged, gain, restate);
        layout->addWidget(gain);
    }

    connect(m_toggle, &QToolButton::toggled, this, [this, layout](bool on) {
        if (!m_details)
            layout->addWidget(m_details = makeDetails());
        m_details->setVisible(on);
        emit toggled(on);
    });
}

QString FindingCard::contentOf(const Finding& finding)
{
    size_t layers = 0;
    for (const Sighting& sighting : finding.sightings) {
        layers = qHashMulti(layers, indexOf(sighting.layer), static_cast<int>(sighting.observation.severity),
                            finding.isAmongWorst(sighting), sighting.observation.weight,
                            sighting.predicted.value_or(Prediction{-1}).squared());
    }
    return shown(finding.message()) + QString::number(layers);
}

void FindingCard::unfold()
{
    m_toggle->setChecked(true);
}

const Finding& FindingCard::finding() const
{
    return m_document.calibration().overview().findings.at(m_index);
}

QLayout* FindingCard::makeHeading()
{
    const Severity severity = finding().worst().severity;
    auto* title =
        new TextLabel(TextLabel::Heading, (markText(severity) + ' ' + shown(finding().title())).trimmed());
    title->setToolTip(severity == Severity::Serious   ? tr("Serious")
                      : severity == Severity::Warning ? tr("Warning")
                                                      : tr("Hint"));
    title->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    named(m_toggle, tr("%1 layers").arg(objectName()), tr("List its layers"));
    auto* row = new QHBoxLayout;
    row->addWidget(title, 1);
    row->addWidget(m_toggle);
    return row;
}

QLayout* FindingCard::makeButtons()
{
    auto* row = new QHBoxLayout;
    row->setSpacing(6);
    if (const std::string action = finding().action(); !action.empty()) {
        QPushButton* button = makeButton(shown(action), this, [this] {
            m_document.edit(shown(finding().action()), [&](PlanEditor& editor) { editor.applyRemedy(finding()); });
        });
        row->addWidget(named(button, shown(finding().worst().remedy.title), plainTip(shown(finding().advice()))));
    }
    QPushButton* show = makeButton(tr("Show"), this, [this] { emit showRequested(0); });
    show->setMinimumWidth(show->fontMetrics().horizontalAdvance(show->text()) + 16);
    row->addWidget(show);
    row->addStretch();
    return row;
}

QWidget* FindingCard::makeDetails()
{
    auto* details = new QWidget;
    auto* layout = new QVBoxLayout(details);
    layout->setContentsMargins(0, 3, 0, 0);
    layout->setSpacing(4);
    if (!finding().action().empty())
        layout->addWidget(new TextLabel(TextLabel::Wrapped, shown(finding().advice())));
    layout->addWidget(makeList(true));
    if (const size_t others = finding().sightings.size() - finding().worstLayers().size()) {
        layout->addWidget(new TextLabel(TextLabel::Quiet, tr("Less serious in %1 more:").arg(others)));
        layout->addWidget(makeList(false));
    }
    return details;
}

QWidget* FindingCard::makeList(bool ofWorst)
{
    std::vector<size_t> listed;
    std::vector<TextTableModel::Row> rows;
    for (size_t i = 0; const Sighting& sighting : finding().sightings) {
        if (finding().isAmongWorst(sighting) == ofWorst) {
            listed.push_back(i);
            rows.push_back({.cells = {nameOf(m_document, sighting), shown(predictionText(sighting.predicted)),
                                      markText(sighting.observation.severity)},
                            .tip = shown(sighting.layerName) + '\n' + shown(sighting.observation.seen) + '.'});
        }
        ++i;
    }
    auto* model = new TextTableModel({{{}, {}, Qt::AlignLeft}, {}, {}}, this);
    model->setRows(std::move(rows));
    QTreeView* list = makeTable(ofWorst ? tr("Finding's layers") : tr("Less serious layers"), model);
    list->setHeaderHidden(true);
    fitColumn(list, ErrorColumn, "00.00%?");
    fitColumn(list, MarkColumn, "▲");
    list->setColumnHidden(ErrorColumn, !finding().predicted());
    fitRows(list, std::min(model->rowCount(), mostRowsShown));
    onRowChosen(list, this, [this, listed](size_t row) { emit showRequested(listed[row]); });
    return list;
}

QString FindingCard::gainText() const
{
    const Overview& overview = m_document.calibration().overview();
    if (m_index >= overview.findings.size())
        return {};
    if (const auto after = m_document.alternatives().errorAfter(m_index); after && overview.predicted)
        return tr("Output error %1").arg(shown(calibscope::gainText(*overview.predicted, *after)));
    return tr("Output error from here: %1").arg(shown(predictionText(finding().predicted())));
}

} // namespace calibscope::ui
