#include "ui/workbench/run_folder.h"

#include <QDir>
#include <QStandardPaths>

#include <fmt/core.h>

namespace calibscope::ui {
namespace {

QString cleanedHome()
{
    const QDir home(QStandardPaths::writableLocation(QStandardPaths::CacheLocation) + "/runs");
    home.mkpath(".");
    for (const QFileInfo& folder : home.entryInfoList(QDir::Dirs | QDir::NoDotAndDotDot)) {
        // Age says nothing here: only the owner's being gone frees a lock.
        QLockFile owner(folder.filePath() + "/lock");
        owner.setStaleLockTime(0);
        if (QFile::exists(owner.fileName()) && owner.tryLock()) {
            owner.unlock();
            QDir(folder.filePath()).removeRecursively();
        }
    }
    return home.path();
}

} // namespace

RunFolder::RunFolder() : m_folder(cleanedHome() + "/XXXXXX"), m_inUse(m_folder.filePath("lock"))
{
    m_inUse.tryLock();
}

Path unusedName(const Path& folder, const std::string& stem, std::string_view extension)
{
    Path file = folder / (stem + std::string(extension));
    for (int number = 2; stampOf(file); ++number)
        file = folder / fmt::format("{}-{}{}", stem, number, extension);
    return file;
}

Path dumpFileFor(const Path& model)
{
    return unusedName(model.parent_path(), model.stem().string() + "-activations", ".h5");
}

} // namespace calibscope::ui
