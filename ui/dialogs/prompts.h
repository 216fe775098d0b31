// Questions to the user. None of them runs a nested event loop: the answer comes through the callback.
#pragma once

#include "core/system/files.h"

#include <QString>

#include <functional>

class QDialog;
class QDialogButtonBox;
class QDropEvent;
class QWidget;

namespace calibscope::ui {

/// If `take` throws UsageError, its message is shown and the question stays.
void askText(QWidget* parent, const QString& question, const QString& proposed,
             const std::function<void(const std::string&)>& take);

/// Adds OK and Cancel to a dialog with a vertical layout, and opens it. `take` may refuse as above.
QDialogButtonBox* openDialog(QDialog* dialog, const std::function<void()>& take);

/// A filter of "/" asks for a folder.
void askFilesToOpen(QWidget* parent, const QString& title, const QString& filter,
                    const std::function<void(std::vector<Path>)>& take);

/// The choice is kept in the settings.
void askForPython(QWidget* parent, const std::function<void()>& then);

/// The local files of a drag or a drop, which is accepted if it has any.
std::vector<Path> acceptFiles(QDropEvent& event);

void showLog(QWidget* parent, const QString& log);

struct FileKind {
    QString title;
    QString extension;
};

/// `take` gets the kind that the name's extension says, or else the one selected.
void askFileToSave(QWidget* parent, const QString& title, const Path& proposedStem,
                   const std::vector<FileKind>& kinds, const std::function<void(const Path&, size_t kind)>& take);

} // namespace calibscope::ui
