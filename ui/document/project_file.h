#pragma once

#include "core/system/files.h"

#include <QByteArray>

namespace calibscope::ui {

/// Where a project is saved, and what we last read or wrote there. The content counts, not the time: git rewrites
/// files that it does not change.
struct ProjectFile {
    Path path; ///< Empty until it is saved.
    QByteArray digest;

    /// As it is on the disk now. The digest is empty if it cannot be read.
    static ProjectFile at(const Path& path);
    static ProjectFile holding(const Path& path, std::string_view content);

    /// A file that is gone has not changed, since saving there loses nothing.
    bool changedOnDisk() const;
};

} // namespace calibscope::ui
