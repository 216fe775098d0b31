#pragma once

#include "core/system/files.h"

#include <QWidget>

class QLineEdit;

namespace calibscope::ui {

/// Paths that can be typed, dropped or chosen.
class PathsField : public QWidget {
    Q_OBJECT

public:
    enum Kind { OneFile, FilesOrFolder, NewFile };

    /// `filter` is as for a file dialog.
    PathsField(const QString& name, Kind kind, const QString& filter, const QString& placeholder);

    /// Absolute.
    const std::vector<Path>& paths() const { return m_paths; }
    Path path() const { return m_paths.empty() ? Path() : m_paths.front(); }
    void setPaths(std::vector<Path> paths);

signals:
    void changed();

protected:
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    QLineEdit* m_text;
    std::vector<Path> m_paths;
};

} // namespace calibscope::ui
