#pragma once

#include "ui/document/document.h"

namespace calibscope::ui {

/// Notices when the open files change on disk, and says so once for each change. It polls, which works on network
/// file systems too, and survives a file's being replaced.
class Watcher : public QObject {
    Q_OBJECT

public:
    explicit Watcher(Document& document);

signals:
    void dumpChanged(const QString& title);
    /// The project's file now holds something else than was opened or saved.
    void projectChanged();

private:
    void startAfresh();
    void poll();

    Document& m_document;
    bool m_dumpReported = false;
    std::optional<FileStamp> m_projectStamp; ///< The file is read only when this changes.
    QByteArray m_reportedDigest;
    QTimer m_timer;
    JobLane m_lane;
};

} // namespace calibscope::ui
