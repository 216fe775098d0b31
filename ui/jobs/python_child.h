#pragma once

#include <QJsonObject>
#include <QProcess>

namespace calibscope::ui {

/// One Python process that serves one request: python/calibscope/window/host.py has the protocol. It is killed,
/// with its own children, when this object goes.
class PythonChild : public QObject {
    Q_OBJECT

public:
    /// Its temporary files go to `scratch`.
    PythonChild(const QString& python, const QJsonObject& request, const QString& scratch, QObject* parent);
    ~PythonChild() override;

    qint64 processId() const { return m_processId; }
    /// The end of all that it printed.
    QString log() const { return QString::fromUtf8(m_log); }
    /// No signal follows.
    void kill();

signals:
    void answered(const QString& key, const QJsonValue& value);
    /// "was killed", "ended with the status 1", "cannot be started".
    void ended(const QString& how);

private:
    void readAnswers();

    QProcess m_process;
    qint64 m_processId = 0;
    QByteArray m_log;
};

} // namespace calibscope::ui
