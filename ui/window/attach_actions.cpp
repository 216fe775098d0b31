#include "ui/window/attach_actions.h"

#include "core/system/onnx_file.h"
#include "ui/common/text.h"
#include "ui/dialogs/prompts.h"
#include "ui/window/places.h"

namespace calibscope::ui {

void AttachActions::askHeldOut()
{
    askFilesToOpen(m_window, tr("Compare with a held-out dump"), dumpFilter(),
                   [this](const std::vector<Path>& paths) { m_bench.attacher.setHeldOut(paths); });
}

void AttachActions::askPlugin()
{
    askFilesToOpen(m_window, tr("Run a Python file that defines methods"), tr("Python (*.py)"),
                   [this](const std::vector<Path>& paths) { m_bench.plugins.load(paths); });
}

void AttachActions::askForJson(const QString& title, Path AttachedFiles::*kind)
{
    askFilesToOpen(m_window, title, tr("JSON (*.json)"), [this, kind](const std::vector<Path>& paths) {
        attach(paths, [kind](AttachedFiles& files, const Path& path) { files.*kind = path; });
    });
}

void AttachActions::attach(const std::vector<Path>& paths,
                           const std::function<void(AttachedFiles&, const Path&)>& take)
{
    m_bench.attacher.attach(tr("Load %1").arg(shown(paths.back().filename().string())), [=](AttachedFiles& files) {
        for (const Path& path : paths)
            take(files, path);
    });
}

void AttachActions::askImportScales()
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

void AttachActions::askTrace()
{
    askForJson(tr("Load a trace"), &AttachedFiles::trace);
}

void AttachActions::askSensitivity()
{
    askForJson(tr("Load measured sensitivities"), &AttachedFiles::sensitivity);
}

void AttachActions::askNameMap()
{
    askForJson(tr("Load a map from the dump's names to the deployed graph's"), &AttachedFiles::nameMap);
}

} // namespace calibscope::ui
