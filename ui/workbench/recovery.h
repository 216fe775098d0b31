#pragma once

#include "ui/document/document.h"
#include "ui/workbench/notices.h"

#include <QLockFile>
#include <QThreadPool>

namespace calibscope::ui {

/// Keeps a copy of unsaved work, which only a crash leaves behind.
class Recovery : public QObject {
    Q_OBJECT

public:
    Recovery(Document& document, Notices& notices);
    ~Recovery() override;

    struct Leftover {
        Project project;
        ProjectFile file; ///< Where it was last saved, if anywhere.
        QString id;
    };

    /// The copies of windows that are no longer running.
    static std::vector<Leftover> leftovers();
    static void discard(const QString& id);

    void store();

private:
    Document& m_document;
    Notices& m_notices;
    QString m_id;
    QLockFile m_running;
    QTimer m_delay;
    QThreadPool m_writer;
};

} // namespace calibscope::ui
