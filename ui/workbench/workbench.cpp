#include "ui/workbench/workbench.h"

#include "ui/common/text.h"

namespace calibscope::ui {

Workbench::Workbench()
{
    const auto report = [this](const QString& message) { notices.post({"error", message}); };
    QObject::connect(&document.calibration(), &Calibration::failed, &notices, report);
    QObject::connect(&document.focus(), &Focus::failed, &notices, report);
    QObject::connect(&document.alternatives(), &Alternatives::failed, &notices, report);
    QObject::connect(&document, &Document::refused, &notices, [this](const QString& reason) {
        notices.post({"refused", reason, Severity::Warning});
    });
    QObject::connect(&document, &Document::dropped, &notices, [this](const QString& message) {
        notices.post({"dropped", message, Severity::Hint});
    });
    QObject::connect(&document, &Document::opened, &notices, &Notices::keepOnlyLasting);
    QObject::connect(&watcher, &Watcher::dumpChanged, &notices, [this](const QString& title) {
        notices.post({"changed",
                      QObject::tr("%1 has changed on disk. Reloading keeps your choices.").arg(title),
                      Severity::Warning,
                      {{QObject::tr("Reload"), [this] { opener.reload(); }}}});
    });
}

void Workbench::cancel()
{
    runner.cancel();
    attacher.cancel();
    opener.cancel();
    document.cancel();
    exporter.cancelSummaries();
}

bool Workbench::conflictsWith(const Path& file) const
{
    std::error_code ignored;
    return std::filesystem::equivalent(file, document.file().path, ignored) && document.file().changedOnDisk();
}

bool Workbench::save(const Path& file, Conflict conflict)
{
    try {
        const Path whole = absolutePaths({file})[0];
        if (conflict == Conflict::Refuse && conflictsWith(whole))
            throw Error(Cause::FileChanged, whole.string() + " has changed on disk, so it is not overwritten.");
        const std::string text = projectText(document.session().project(), whole.parent_path());
        writeOutput(whole, OutputKind::Project, text, document.session().inputFiles());
        document.markSaved(ProjectFile::holding(whole, text));
        return true;
    } catch (const Error& error) {
        notices.post({"error", shown(error.what())});
        return false;
    }
}

} // namespace calibscope::ui
