#pragma once

#include "core/system/files.h"

#include <QLockFile>
#include <QTemporaryDir>

namespace calibscope::ui {

/// Holds this window's quantized models until it closes. It lies in the user's cache, since the system's folder
/// for temporary files may be small, or in memory. Making one removes those that a crash left behind.
class RunFolder {
public:
    RunFolder();

    QString path() const { return m_folder.path(); }

private:
    QTemporaryDir m_folder;
    QLockFile m_inUse;
};

/// With a number after the stem, if the name is taken.
Path unusedName(const Path& folder, const std::string& stem, std::string_view extension);

/// An unused name beside the model.
Path dumpFileFor(const Path& model);

} // namespace calibscope::ui
