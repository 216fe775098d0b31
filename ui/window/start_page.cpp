#include "ui/window/start_page.h"

#include "core/system/environment.h"
#include "ui/common/text.h"
#include "ui/common/widgets.h"
#include "ui/window/file_actions.h"
#include "ui/window/manual.h"
#include "ui/window/places.h"

#include <QApplication>
#include <QBoxLayout>
#include <QClipboard>
#include <QCommandLinkButton>
#include <QFileInfo>
#include <QFontDatabase>

namespace calibscope::ui {
namespace {

QWidget* link(const QString& title, const QString& description, QObject* context,
              const std::function<void()>& action)
{
    auto* button = named(new QCommandLinkButton(menuText(title), menuText(description)), title);
    button->setIcon(themedIcon("open"));
    button->setCursor(Qt::PointingHandCursor);
    button->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    button->setFixedHeight(2 * button->fontMetrics().height() + 22);
    QObject::connect(button, &QPushButton::clicked, context, action);
    return button;
}

} // namespace

StartPage::StartPage(FileActions& files) : m_files(files), m_recent(new QVBoxLayout)
{
    setAutoFillBackground(true);
    setBackgroundRole(QPalette::Base);
    auto* logo = new QLabel;
    logo->setPixmap(themedIcon("calibscope").pixmap({64, 64}, devicePixelRatioF()));
    auto* name = new TextLabel(TextLabel::Heading, "calibscope");
    scaleFont(name, 2.2);

    auto* brand = new QGridLayout;
    brand->setHorizontalSpacing(16);
    brand->setVerticalSpacing(0);
    brand->addWidget(logo, 0, 0, 2, 1);
    brand->addWidget(name, 0, 1);
    brand->addWidget(new TextLabel(TextLabel::Quiet, tr("See what quantization does to every layer, and why.")), 1,
                     1);
    brand->setColumnStretch(1, 1);
    auto* column = new QVBoxLayout;
    column->setSpacing(6);
    column->addWidget(new TextLabel(TextLabel::Quiet, tr("Open")));
    column->addWidget(link(tr("Open an ONNX model…"), tr("Quantize it, or find the fault in a quantized copy."),
                           this, [&files] { files.askOpenModel(); }));
    column->addWidget(link(tr("Open a dump or a project…"),
                           tr("Or drop HDF5, NumPy or safetensors files, or a folder."), this,
                           [&files] { files.askOpen(); }));
    column->addSpacing(8);
    column->addWidget(new TextLabel(TextLabel::Quiet, tr("Samples")));
    const auto addSample = [&](const QString& title, const QString& description, const char* file) {
        column->addWidget(
            link(title, description, this, [&files, file] { files.open({resourceFolder() / "samples" / file}); }));
    };
    addSample(tr("ResNet-18"), tr("A well-behaved CNN on ten photographs."), "resnet18.h5");
    addSample(tr("DistilGPT2"), tr("A transformer whose outliers make the methods disagree."), "distilgpt2.h5");

    column->addStretch();

    auto* content = new QWidget;
    content->setMaximumWidth(1000);
    auto* grid = new QGridLayout(content);
    grid->setSpacing(28);
    grid->addLayout(brand, 0, 0, 1, 2);
    grid->addLayout(column, 1, 0);
    grid->addLayout(makeSecondColumn(), 1, 1);
    for (const int part : {0, 1})
        grid->setColumnMinimumWidth(part, 430);

    auto* page = new QVBoxLayout(this);
    page->addStretch(2);
    page->addWidget(content, 0, Qt::AlignHCenter);
    page->addStretch(3);
}

QLayout* StartPage::makeSecondColumn()
{
    auto* code = named(new TextLabel(TextLabel::Wrapped, "import calibscope\n\n"
                                                         "with calibscope.capture(model, \"acts.h5\"):\n"
                                                         "    for batch in calibration_batches:\n"
                                                         "        model(batch)"),
                       tr("Capture code"));
    code->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    auto* card = new Card(Severity::Hint);
    auto* inside = new QGridLayout(card);
    inside->setContentsMargins(14, 10, 10, 10);
    inside->addWidget(code, 0, 0, 1, 3);
    inside->addWidget(
        makeButton(tr("Copy"), this, [code] { QApplication::clipboard()->setText(code->text() + '\n'); }), 1, 1);
    inside->addWidget(
        makeButton(tr("Options and setup"), this, [this] { Manual::open(window(), "python.md#pytorch"); }), 1, 2);
    inside->setColumnStretch(0, 1);

    auto* column = new QVBoxLayout;
    column->setSpacing(6);
    column->addWidget(new TextLabel(TextLabel::Quiet, tr("From PyTorch: capture a dump, then open it here")));
    column->addWidget(card);
    column->addSpacing(8);
    column->addLayout(m_recent);
    column->addStretch();
    return column;
}

void StartPage::showEvent(QShowEvent*)
{
    clearLayout(m_recent);
    const QList<QStringList> recent = recentInputs().mid(0, 3);
    if (!recent.isEmpty())
        m_recent->addWidget(new TextLabel(TextLabel::Quiet, tr("Recent")));
    for (const QStringList& inputs : recent) {
        const QString folder = fontMetrics().elidedText(QFileInfo(inputs[0]).path(), Qt::ElideMiddle, 360);
        m_recent->addWidget(
            link(titleOfInputs(inputs), folder, this, [this, inputs] { m_files.open(toPaths(inputs)); }));
    }
}

} // namespace calibscope::ui
