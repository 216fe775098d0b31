#include "ui/jobs/python_child.h"

#include "core/system/environment.h"
#include "core/system/process_group.h"
#include "ui/common/text.h"

#include <QJsonDocument>

#include <cstring>

namespace calibscope::ui {
namespace {

constexpr qsizetype longestLog = 64 << 10;

/// The package that came with the program goes first, since only that one is sure to speak its protocol. The
/// working folder is left out: it may hold anybody's files.
constexpr const char* bootstrap = "import sys; sys.path[:] = [sys.argv[1]] + [p for p in sys.path if p]; "
                                  "from calibscope.window.host import serve; serve()";

} // namespace

PythonChild::PythonChild(const QString& python, const QJsonObject& request, const QString& scratch,
                         QObject* parent)
    : QObject(parent)
{
    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    environment.insert("TMPDIR", scratch);
    m_process.setProcessEnvironment(environment);
    m_process.setChildProcessModifier(leadProcessGroup);

    connect(&m_process, &QProcess::readyReadStandardOutput, this, &PythonChild::readAnswers);
    connect(&m_process, &QProcess::readyReadStandardError, this,
            [this] { m_log = (m_log + m_process.readAllStandardError()).right(longestLog); });
    connect(&m_process, &QProcess::finished, this, [this](int code, QProcess::ExitStatus status) {
        emit ended(status == QProcess::CrashExit ? tr("was ended by a signal (%1)").arg(strsignal(code))
                                                 : tr("ended with the status %1").arg(code));
    });
    // Queued, since it may come before the caller has connected.
    connect(
        &m_process, &QProcess::errorOccurred, this,
        [this](QProcess::ProcessError error) {
            if (error == QProcess::FailedToStart)
                emit ended(tr("cannot be started"));
        },
        Qt::QueuedConnection);

    m_process.start(python, {"-B", "-c", bootstrap, fromPath(resourceFolder() / "python")});
    m_processId = m_process.processId();
    if (m_process.isWritable())
        m_process.write(QJsonDocument(request).toJson(QJsonDocument::Compact) + '\n');
}

PythonChild::~PythonChild()
{
    kill();
}

void PythonChild::kill()
{
    blockSignals(true);
    killProcessGroup(std::exchange(m_processId, 0));
    m_process.kill();
    m_process.waitForFinished();
}

void PythonChild::readAnswers()
{
    while (m_process.canReadLine()) {
        const QByteArray line = m_process.readLine();
        // A wrapper script may print lines of its own.
        if (const QJsonObject answer = QJsonDocument::fromJson(line).object(); answer.size() == 1)
            emit answered(answer.begin().key(), answer.begin().value());
        else
            m_log = (m_log + line).right(longestLog);
    }
}

} // namespace calibscope::ui
