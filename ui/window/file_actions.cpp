#include "ui/window/file_actions.h"

#include "core/system/onnx_file.h"
#include "ui/common/text.h"
#include "ui/dialogs/model_dialog.h"
#include "ui/dialogs/prompts.h"
#include "ui/dialogs/reading_dialog.h"
#include "ui/window/places.h"

#include <QMessageBox>
#include <QPushButton>

namespace calibscope::ui {

FileActions::FileActions(Workbench& bench, QWidget* window)
    : m_bench(bench), m_document(bench.document), m_window(window)
{
    for (const auto signal : {&Document::opened, &Document::saved})
        connect(&m_document, signal, this, [this] { rememberInputs(m_document); });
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
    askFilesToOpen(m_window, tr("Open"), inputFilter(), [this](const std::vector<Path>& paths) { open(paths); });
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
    askFileToSave(m_window, tr("Save the project"), proposedStem(m_document, ""),
                  {{tr("calibscope project"), shown(projectExtension.substr(1))}},
                  [this, then](const Path& file, size_t) { saveTo(file, then); });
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

} // namespace calibscope::ui
