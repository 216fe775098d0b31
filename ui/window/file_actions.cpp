#include "ui/window/file_actions.h"

#include "core/system/environment.h"
#include "core/system/onnx_file.h"
#include "core/tensors/input_files.h"
#include "ui/common/text.h"
#include "ui/dialogs/model_dialog.h"
#include "ui/dialogs/prompts.h"
#include "ui/dialogs/reading_dialog.h"
#include "ui/plots/figure.h"

#include <QDir>
#include <QMessageBox>
#include <QPushButton>
#include <QSettings>

namespace calibscope::ui {
namespace {

constexpr int mostRecent = 8;

QString dumpFilter()
{
    return FileActions::tr(
        "Dumps and summaries (*.h5 *.hdf5 *.he5 *.nc *.mat *.npy *.npz *.safetensors *.unfinished *.calsum)");
}

/// The first of a folder of arrays is only one layer or batch, and may lie deep within it.
Path placeOf(const Dump& dump)
{
    std::error_code ignored;
    const bool isFolderOfArrays =
        hasArrayExtension(dump.inputs[0].path) && is_directory(dump.requested[0], ignored);
    return isFolderOfArrays ? (dump.requested[0] / "").parent_path() : dump.inputs[0].path;
}

bool isSample(const Path& path)
{
    std::error_code ignored;
    return std::filesystem::equivalent(path.parent_path(), resourceFolder() / "samples", ignored);
}

} // namespace

FileActions::FileActions(Workbench& bench, QWidget* window)
    : m_bench(bench), m_document(bench.document), m_window(window)
{
    connect(&m_document, &Document::opened, this, &FileActions::remember);
    connect(&m_document, &Document::saved, this, &FileActions::remember);
    connect(&m_document, &Document::saved, this, [&bench] { bench.notices.withdraw("project"); });
    connect(&bench.opener, &Opener::dumpMissing, this, &FileActions::offerToLocate);
    connect(&bench.watcher, &Watcher::projectChanged, this, &FileActions::offerToReload);
    connect(&bench.runner, &ModelRunner::logRequested, this,
            [this](const QString& log) { showLog(m_window, log); });
    connect(&bench.runner, &ModelRunner::pythonRequested, this,
            [this] { askForPython(m_window, [this] { m_bench.runner.retry(); }); });
}

void FileActions::open(const std::vector<Path>& paths)
{
    if (std::ranges::none_of(paths, isOnnxModel))
        return afterConsent([this, paths] { m_bench.opener.open(paths); });
    CaptureOrder order;
    for (const Path& path : absolutePaths(paths))
        (!isOnnxModel(path) ? order.model.inputs.emplace_back()
         : order.model      ? order.quantized
                            : order.model.file) = path;
    // A quantized model is the smaller one.
    if (const auto first = stampOf(order.model.file), second = stampOf(order.quantized);
        first && second && first->size < second->size)
        std::swap(order.model.file, order.quantized);
    // As after Cancel, or a failure.
    if (order.model.file == m_lastModel.file && order.model.inputs.empty())
        order.model = m_lastModel;
    order.dump = dumpFileFor(order.model.file);
    new ModelDialog(m_window, order, [this](const CaptureOrder& accepted) {
        m_lastModel = accepted.model;
        afterConsent([=, this] { m_bench.runner.open(accepted); });
    });
}

void FileActions::askOpenModel()
{
    askFilesToOpen(m_window, tr("Open a float model"), tr("ONNX models (*.onnx)"),
                   [this](const std::vector<Path>& paths) { open(paths); });
}

void FileActions::askModelAndInputs()
{
    new ModelDialog(m_window,
                    {.model = m_document.session().inputs().model, .dumpSamples = m_document.dump().sampleCount},
                    [this](const CaptureOrder& order) { m_bench.runner.open(order); });
}

void FileActions::askOpen()
{
    askFilesToOpen(m_window, tr("Open"),
                   tr("Models, dumps, summaries and projects (*.onnx *.h5 *.hdf5 *.he5 *.nc *.mat *.npy *.npz "
                      "*.safetensors *.unfinished "
                      "*.calsum *.calibscope)"),
                   [this](const std::vector<Path>& paths) { open(paths); });
}

void FileActions::askOpenFolder()
{
    askFilesToOpen(m_window, tr("Open a folder of dumps"), "/",
                   [this](const std::vector<Path>& paths) { open(paths); });
}

void FileActions::askOpenWithOptions()
{
    askFilesToOpen(m_window, tr("Open with options"), dumpFilter(), [this](const std::vector<Path>& paths) {
        new ReadingDialog(m_window, paths, {}, [this, paths](const ReadOptions& reading) {
            afterConsent([=, this] { m_bench.opener.open(paths, reading); });
        });
    });
}

void FileActions::askReadingOptions()
{
    new ReadingDialog(m_window, m_document.session().inputs().inputs, m_document.session().inputs().reading,
                      [this](const ReadOptions& reading) {
                          if (reading != m_document.session().inputs().reading)
                              m_bench.opener.reopen(reading);
                      });
}

void FileActions::askHeldOut()
{
    askFilesToOpen(m_window, tr("Compare with a held-out dump"), dumpFilter(),
                   [this](const std::vector<Path>& paths) { m_bench.attacher.setHeldOut(paths); });
}

void FileActions::askPlugin()
{
    askFilesToOpen(m_window, tr("Run a Python file that defines methods"), tr("Python (*.py)"),
                   [this](const std::vector<Path>& paths) { m_bench.plugins.load(paths); });
}

void FileActions::askAttachment(const QString& title, const QString& filter,
                                const std::function<void(AttachedFiles&, const Path&)>& take)
{
    askFilesToOpen(m_window, title, filter, [this, take](const std::vector<Path>& paths) { attach(paths, take); });
}

void FileActions::attach(const std::vector<Path>& paths,
                         const std::function<void(AttachedFiles&, const Path&)>& take)
{
    m_bench.attacher.attach(tr("Load %1").arg(shown(paths.back().filename().string())), [=](AttachedFiles& files) {
        for (const Path& path : paths)
            take(files, path);
    });
}

void FileActions::askImportScales()
{
    QStringList patterns;
    for (const ScaleFormat& format : importFormats())
        patterns << "*." + shown(format.extension);
    patterns.removeDuplicates();
    askFilesToOpen(m_window, tr("Import a toolkit's scales"),
                   tr("Scales and QDQ models (%1 *.onnx)").arg(patterns.join(' ')),
                   [this](std::vector<Path> paths) {
                       for (const Path& path : paths) {
                           if (isOnnxModel(path))
                               m_bench.runner.inspect(path);
                       }
                       std::erase_if(paths, isOnnxModel);
                       if (paths.empty())
                           return;
                       attach(paths, [](AttachedFiles& files, const Path& path) {
                           if (std::ranges::count(files.imports, path) == 0)
                               files.imports.push_back(path);
                       });
                   });
}

void FileActions::askTrace()
{
    askAttachment(tr("Load a trace"), tr("JSON (*.json)"),
                  [](AttachedFiles& files, const Path& path) { files.trace = path; });
}

void FileActions::askSensitivity()
{
    askAttachment(tr("Load measured sensitivities"), tr("JSON (*.json)"),
                  [](AttachedFiles& files, const Path& path) { files.sensitivity = path; });
}

void FileActions::askNameMap()
{
    askAttachment(tr("Load a map from the dump's names to the deployed graph's"), tr("JSON (*.json)"),
                  [](AttachedFiles& files, const Path& path) { files.nameMap = path; });
}

void FileActions::close()
{
    afterConsent([this] { m_bench.opener.close(); });
}

void FileActions::save(const std::function<void()>& then)
{
    if (m_document.file().path.empty())
        askSaveAs(then);
    else
        saveTo(m_document.file().path, then);
}

void FileActions::saveTo(const Path& file, const std::function<void()>& then)
{
    if (m_bench.conflictsWith(file))
        askAboutConflict(then);
    else if (m_bench.save(file) && then)
        then();
}

void FileActions::offerToReload()
{
    const auto reload = [this] {
        if (m_document.isModified())
            askAboutConflict({});
        else
            m_bench.opener.open({m_document.file().path});
    };
    m_bench.notices.post(
        {"project",
         tr("The project %1 has changed on disk.").arg(shown(m_document.file().path.filename().string())),
         Severity::Warning,
         {{tr("Reload project"), reload}}});
}

void FileActions::askAboutConflict(const std::function<void()>& then)
{
    const Path file = m_document.file().path;
    auto* question =
        new QMessageBox(QMessageBox::Warning, tr("Project changed on disk"), {}, QMessageBox::Cancel, m_window);
    question->setTextFormat(Qt::PlainText);
    question->setText(
        tr("%1 has changed on disk since it was opened or saved here.").arg(shown(file.filename().string())));
    question->setInformativeText(tr("Reloading discards the choices in this window. Overwriting discards those in "
                                    "the file. Save under another name to keep both."));
    question->setAttribute(Qt::WA_DeleteOnClose);
    const QPushButton* reload = question->addButton(tr("&Reload"), QMessageBox::DestructiveRole);
    const QPushButton* overwrite = question->addButton(tr("&Overwrite"), QMessageBox::DestructiveRole);
    QPushButton* keepBoth = question->addButton(tr("Save &as…"), QMessageBox::AcceptRole);
    question->setDefaultButton(keepBoth);
    connect(question, &QDialog::finished, this, [=, this] {
        if (question->clickedButton() == reload)
            m_bench.opener.open({file});
        else if (question->clickedButton() == keepBoth)
            askSaveAs(then);
        else if (question->clickedButton() == overwrite && m_bench.save(file, Workbench::Conflict::Overwrite) &&
                 then)
            then();
    });
    question->open();
}

void FileActions::askSaveAs(const std::function<void()>& then)
{
    askFileToSave(m_window, tr("Save the project"), proposedStem(""),
                  {{tr("calibscope project"), shown(projectExtension.substr(1))}},
                  [this, then](const Path& file, size_t) { saveTo(file, then); });
}

void FileActions::askExport()
{
    std::vector<FileKind> kinds;
    for (const ScaleFormat& format : scaleFormats())
        kinds.push_back({shown(format.title), shown(format.extension)});
    askFileToSave(m_window, tr("Export scales"), proposedStem("-scales"), kinds,
                  [this](const Path& file, size_t kind) { exportAs(file, scaleFormats()[kind]); });
}

void FileActions::exportAs(const Path& file, const ScaleFormat& format)
{
    if (!format.option)
        return m_bench.exporter.exportScales(file, format);
    const QString key = "formats/" + shown(format.id);
    askText(m_window, shown(format.option->help),
            QSettings().value(key, shown(format.option->byDefault)).toString(),
            [this, file, key, &format](const std::string& value) {
                format.option->check(value);
                QSettings().setValue(key, shown(value));
                m_bench.exporter.exportScales(file, format, value);
            });
}

void FileActions::askSaveSummary()
{
    askFileToSave(m_window, tr("Save a summary that opens without the dump"), proposedStem(""),
                  {{tr("calibscope summary"), shown(summaryExtension.substr(1))}},
                  [this](const Path& file, size_t) { m_bench.exporter.exportSummary(file); });
}

void FileActions::askReport()
{
    askFileToSave(m_window, tr("Export a report"), proposedStem("-report"), {{tr("Web page"), "html"}},
                  [this](const Path& file, size_t) { m_bench.exporter.exportReport(file); });
}

void FileActions::askSavePlot(Figure& figure)
{
    const std::vector<FileKind> kinds{
        {tr("PNG image"), "png"}, {tr("SVG drawing"), "svg"}, {tr("PDF document"), "pdf"}};
    askFileToSave(m_window, tr("Save the plot"), proposedStem("-plot"), kinds,
                  [this, &figure, kinds](const Path& file, size_t kind) {
                      m_bench.exporter.exportImage(file, figure.image(kinds[kind].extension));
                  });
}

void FileActions::askSaveModel()
{
    const Path& model = m_document.session().inputs().model.file;
    askFileToSave(
        m_window, tr("Save the quantized model"), model.parent_path() / (model.stem().string() + "-int8"),
        {{tr("ONNX model"), "onnx"}},
        [this, run = *m_bench.runs.selected()](const Path& file, size_t) { m_bench.runner.save(run, file); });
}

Path FileActions::proposedStem(const char* suffix) const
{
    const Path origin = m_document.file().path.empty() ? placeOf(m_document.dump()) : m_document.file().path;
    return (isSample(origin) ? toPath(QDir::homePath()) : origin.parent_path()) /
           (origin.stem().string() + suffix);
}

void FileActions::afterConsent(const std::function<void()>& proceed)
{
    if (isSavingModel())
        return;
    if (!m_document.isModified())
        return proceed();
    auto* question = new QMessageBox(QMessageBox::Question, tr("Unsaved changes"), {},
                                     QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel, m_window);
    question->setTextFormat(Qt::PlainText);
    question->setText(tr("Save your choices for %1 as a project?").arg(shown(m_document.dump().title())));
    question->setAttribute(Qt::WA_DeleteOnClose);
    connect(question, &QDialog::finished, this, [this, proceed](int answer) {
        if (answer == QMessageBox::Save)
            save(proceed);
        else if (answer == QMessageBox::Discard)
            proceed();
    });
    question->open();
}

bool FileActions::isSavingModel()
{
    const bool isSaving = m_bench.runner.python().isServing("save");
    if (isSaving)
        m_bench.notices.post(
            {"model", tr("A model is being saved. Wait for that, or cancel it."), Severity::Warning});
    return isSaving;
}

bool FileActions::holdsBackExit()
{
    if (isSavingModel())
        return true;
    if (!m_bench.exporter.isWaiting() && !m_bench.exporter.isSummarizing())
        return false;
    m_bench.notices.post(
        {"export",
         m_bench.exporter.isWaiting()
             ? tr("An export is waiting for the last layers. Cancel the reading to quit without it.")
             : tr("A summary is being saved. Cancel it to quit without it."),
         Severity::Warning});
    return true;
}

void FileActions::offerToLocate(const Project& project, const ProjectFile& file, const QString& message)
{
    const auto locate = [=, this](const QString& filter) {
        askFilesToOpen(m_window, tr("Where is the dump now?"), filter, [=, this](const std::vector<Path>& paths) {
            Project moved = project;
            moved.inputs = paths;
            afterConsent([=, this] { m_bench.opener.openUnsaved(moved, file); });
        });
    };
    m_bench.notices.post(
        {"error",
         tr("The project's dump has moved: %1").arg(message),
         Severity::Serious,
         {{tr("Locate files…"), [=] { locate(dumpFilter()); }}, {tr("Locate folder…"), [=] { locate("/"); }}}});
}

void FileActions::offerRecovery()
{
    for (const Recovery::Leftover& leftover : Recovery::leftovers()) {
        const auto forget = [this, id = leftover.id] {
            Recovery::discard(id);
            m_bench.notices.withdraw(id);
        };
        const auto recover = [=, this] {
            // The copy goes only once the work is open again, and has a new one.
            m_bench.opener.openUnsaved(leftover.project, leftover.file, [=, this] {
                m_bench.recovery.store();
                forget();
            });
        };
        m_bench.notices.post({leftover.id,
                              tr("calibscope ended with unsaved choices for %1.")
                                  .arg(shown(leftover.project.inputs[0].filename().string())),
                              Severity::Warning,
                              {{tr("Recover"), [=, this] { afterConsent(recover); }}, {tr("Discard"), forget}},
                              true});
    }
}

void FileActions::remember()
{
    if (!m_document.isOpen())
        return;
    const std::vector<Path> paths = m_document.file().path.empty() ? m_document.session().inputs().inputs
                                                                   : std::vector{m_document.file().path};
    if (isSample(paths[0]))
        return;
    QStringList inputs;
    std::ranges::transform(paths, std::back_inserter(inputs), fromPath);
    QVariantList recent{QVariant(inputs)};
    for (const QStringList& earlier : recentInputs().mid(0, mostRecent - 1)) {
        if (earlier != inputs)
            recent << QVariant(earlier);
    }
    QSettings().setValue("recent", recent);
}

QList<QStringList> FileActions::recentInputs()
{
    QList<QStringList> recent;
    for (const QVariant& entry : QSettings().value("recent").toList()) {
        if (!entry.toStringList().isEmpty())
            recent << entry.toStringList();
    }
    return recent;
}

QString FileActions::titleOf(const QStringList& inputs)
{
    const QString first = shown(QDir(inputs[0]).dirName().toStdString());
    return inputs.size() == 1 ? first : tr("%1 and %2 more").arg(first).arg(inputs.size() - 1);
}

} // namespace calibscope::ui
