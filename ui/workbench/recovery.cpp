#include "ui/workbench/recovery.h"

#include "ui/common/text.h"

#include <QDir>
#include <QStandardPaths>
#include <QUuid>

namespace calibscope::ui {
namespace {

QDir folder()
{
    return {QStandardPaths::writableLocation(QStandardPaths::AppLocalDataLocation) + "/recovery"};
}

QString fileFor(const QString& id, const char* suffix)
{
    return folder().filePath(id + suffix);
}

} // namespace

Recovery::Recovery(Document& document, Notices& notices)
    : m_document(document),
      m_notices(notices),
      m_id(QUuid::createUuid().toString(QUuid::Id128)),
      m_running(fileFor(m_id, ".lock"))
{
    folder().mkpath(".");
    m_running.tryLock();
    m_writer.setMaxThreadCount(1);
    m_delay.setSingleShot(true);
    m_delay.setInterval(300);
    connect(&m_delay, &QTimer::timeout, this, &Recovery::store);
    connect(&document, &Document::changed, &m_delay, qOverload<>(&QTimer::start));
    connect(&document, &Document::saved, this, &Recovery::store);
}

Recovery::~Recovery()
{
    m_writer.waitForDone();
    discard(m_id);
}

void Recovery::store()
{
    if (!m_document.isModified())
        return m_writer.start([id = m_id] { discard(id); });
    m_writer.start([this, session = m_document.session(), file = m_document.file()] {
        try {
            writeAtomically(toPath(fileFor(m_id, ".origin")), file.path.string());
            writeAtomically(toPath(fileFor(m_id, ".digest")), file.digest.toStdString());
            writeAtomically(toPath(fileFor(m_id, ".work")),
                            projectText(session.project(), toPath(folder().path())));
        } catch (const Error& error) {
            const QString text =
                tr("Your changes would not survive a crash, so save them soon. %1").arg(shown(error.what()));
            QMetaObject::invokeMethod(this, [this, text] {
                m_notices.post({"recovery", text, Severity::Warning});
            });
        }
    });
}

std::vector<Recovery::Leftover> Recovery::leftovers()
{
    std::vector<Leftover> found;
    for (const QFileInfo& work : folder().entryInfoList({"*.work"}, QDir::Files, QDir::Time)) {
        const QString id = work.completeBaseName();
        // Age says nothing here: only the owner's being gone frees a lock.
        QLockFile owner(fileFor(id, ".lock"));
        owner.setStaleLockTime(0);
        if (!owner.tryLock())
            continue;
        try {
            // Without a digest, the project's file counts as changed, and saving asks first.
            QFile digest(fileFor(id, ".digest"));
            const ProjectFile file{InputFile(toPath(fileFor(id, ".origin"))).bytesAt(0, 65536),
                                   digest.open(QIODevice::ReadOnly) ? digest.readAll() : QByteArray()};
            found.push_back({loadProject(toPath(work.filePath())), file, id});
        } catch (const Error&) {
            // A newer version's copy stays for that version to find.
        }
    }
    return found;
}

void Recovery::discard(const QString& id)
{
    for (const char* suffix : {".work", ".origin", ".digest"})
        QFile::remove(fileFor(id, suffix));
}

} // namespace calibscope::ui
