#include "ui/dialogs/reading_dialog.h"

#include "core/analysis/activations.h"
#include "core/analysis/cache.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "ui/common/text.h"
#include "ui/common/widgets.h"
#include "ui/dialogs/prompts.h"
#include "ui/models/text_table_model.h"

#include <QCheckBox>
#include <QComboBox>
#include <QFormLayout>
#include <QTreeView>

namespace calibscope::ui {
namespace {

QComboBox* choiceOf(const QString& name, const QString& tip, QStringList choices, const QString& current)
{
    auto* box = named(new QComboBox, name, tip);
    choices.prepend(ReadingDialog::tr("automatic"));
    if (!current.isEmpty() && !choices.contains(current))
        choices << current;
    box->addItems(choices);
    box->setCurrentText(current);
    return box;
}

template <typename Number>
QComboBox* numberChoice(const QString& name, const QString& tip, std::optional<Number> current)
{
    QStringList numbers{"0", "1", "2", "3", "4"};
    if (std::is_signed_v<Number>)
        numbers << "-1"
                << "-2";
    return choiceOf(name, tip, numbers, current ? QString::number(*current) : QString());
}

std::optional<int> numberIn(const QComboBox* box)
{
    return box->currentIndex() == 0 ? std::nullopt : std::optional(box->currentText().toInt());
}

std::vector<TextTableModel::Row> rowsOf(const Dump& dump)
{
    std::vector<TextTableModel::Row> rows;
    for (const Layer& layer : dump.layers) {
        const LayerInfo& info = layer.info;
        const std::string reading =
            layer.failure ? layer.failure->message
                          : info.storedType + ", " + counted(layer.parts.size(), "dataset") + ", " +
                                counted(info.lengthOf(AxisRole::Sample), "sample") + ", " +
                                (info.axes[AxisRole::Token] ? counted(info.longestSequence, "token") + ", " : "") +
                                counted(info.lengthOf(AxisRole::Channel), "channel");
        rows.push_back({{shown(info.name), shown(shapeText(info.shape)), shown(reading)},
                        {},
                        shown(info.name) + '\n' + shown(reading)});
    }
    for (const Skipped& item : dump.skipped)
        rows.push_back(
            {.cells = {shown(item.path), ReadingDialog::tr("skipped"), shown(explain(item))}, .quiet = true});
    for (const Path& file : dump.otherFiles())
        rows.push_back({.cells = {shown(file.string()), ReadingDialog::tr("file"), ReadingDialog::tr("also read")},
                        .tip = shown(file.string()),
                        .quiet = true});
    return rows;
}

} // namespace

ReadingDialog::ReadingDialog(QWidget* parent, std::vector<Path> inputs, const ReadOptions& options,
                             const std::function<void(const ReadOptions&)>& take)
    : QDialog(parent),
      m_inputs(std::move(inputs)),
      m_batchLevel(numberChoice(tr("Batch level"),
                                tr("The path component at this depth, from 0, is a batch: 1 for conv1/0, conv1/1"),
                                options.batchLevel)),
      m_layerAxis(numberChoice(tr("Layer axis"),
                               tr("Each index of this axis is a layer, as in (samples, layers, width)"),
                               options.layerAxis)),
      m_channelAxis(numberChoice(tr("Channel axis of all layers"),
                                 tr("By default axis 1 of a 4-D or 5-D tensor, and else the last"),
                                 options.channelAxis)),
      m_tokenAxis(numberChoice(tr("Token axis of all layers"),
                               tr("By default the middle axis of (samples, tokens, channels)"),
                               options.tokenAxis)),
      m_readAs(choiceOf(tr("Read integers as"), tr("What integers or opaque bytes of that size really hold"),
                        {"bfloat16", "float16", "fp8-e4m3", "fp8-e5m2"},
                        options.readAs ? shown(nameOf(*options.readAs)) : QString())),
      m_dropFill(named(new QCheckBox(tr("Leave out final rows that hold only the fill value")),
                       tr("Drop trailing fill"))),
      m_rows(new TextTableModel(
          {{tr("Layer"), {}, Qt::AlignLeft}, {tr("Shape"), {}, Qt::AlignLeft}, {tr("Read as"), {}, Qt::AlignLeft}},
          this)),
      m_outcome(new TextLabel(TextLabel::Wrapped))
{
    setWindowTitle(tr("Reading options"));
    m_dropFill->setChecked(options.dropTrailingFill);
    auto* form = new QFormLayout;
    for (QComboBox* box : {m_batchLevel, m_layerAxis, m_channelAxis, m_tokenAxis, m_readAs}) {
        form->addRow(box->accessibleName(), box);
        connect(box, &QComboBox::currentIndexChanged, this, &ReadingDialog::preview);
    }
    form->addRow(m_dropFill);
    connect(m_dropFill, &QCheckBox::toggled, this, &ReadingDialog::preview);
    connect(&m_lane, &JobLane::failed, this, [this](const QString& message) {
        m_rows->setRows({});
        m_outcome->setText(message);
    });

    QTreeView* table = makeTable(tr("Preview"), m_rows);
    fitColumn(table, 1, "128×256×112×112");
    fitColumn(table, 2, "float32, 128 datasets, 1024 samples, 128 tokens, 256 channels");
    auto* layout = new QVBoxLayout(this);
    layout->addLayout(form);
    layout->addWidget(table, 1);
    layout->addWidget(m_outcome);
    resize(760, 540);
    preview();
    openDialog(this, [this, take] { take(this->options()); });
}

ReadOptions ReadingDialog::options() const
{
    return {numberIn(m_batchLevel),  numberIn(m_layerAxis),
            numberIn(m_channelAxis), valueTypeNamed(m_readAs->currentText().toStdString()),
            m_dropFill->isChecked(), numberIn(m_tokenAxis)};
}

void ReadingDialog::preview()
{
    m_outcome->setText(tr("Reading…"));
    m_lane.start([this, inputs = m_inputs, wanted = options()](const JobLane::Job& job) {
        const Activations activations(inputs, wanted, {}, job.stop);
        const Dump& dump = activations.dump();
        QStringList lines{
            tr("%1, %2 skipped.").arg(shown(counted(dump.layers.size(), "layer"))).arg(dump.skipped.size())};
        for (const Warning& warning : dump.warnings)
            lines << shown(warning.message);
        job.post([this, rows = rowsOf(dump), lines] {
            m_rows->setRows(rows);
            m_outcome->setText(lines.join('\n'));
        });
    });
}

} // namespace calibscope::ui
