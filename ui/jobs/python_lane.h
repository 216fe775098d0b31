#pragma once

#include "ui/jobs/python_child.h"

#include <QTemporaryDir>
#include <QTimer>

#include <functional>
#include <memory>

namespace calibscope::ui {

struct PythonFailure {
    enum Kind {
        Refusal, ///< The message says what is wrong with the user's files.
        Crash,
        NoPython,
    };

    Kind kind;
    QString message;
    QString log;
};

/// Runs requests in a Python that has what they need. Starting one gives up the one before.
class PythonLane : public QObject {
    Q_OBJECT

public:
    using Done = std::function<void(const QJsonObject& result, const QStringList& warnings)>;

    struct Step {
        QString name;
        int done = 0;
        int total = 0; ///< 0 if it is not known.
    };

    PythonLane();
    ~PythonLane() override;

    /// It is tried before those that are found, and is kept in the settings.
    static void choosePython(const QString& program);

    /// The child's drafts lie in a hidden folder within `folder`, which goes when the child does.
    void start(QJsonObject request, const QString& folder, Done done);
    void cancel();

    bool isBusy() const { return m_child != nullptr; }
    bool isServing(const QString& command) const { return isBusy() && m_request["command"] == command; }
    const Step& step() const { return m_step; }
    /// The last that served a request.
    const QString& python() const { return m_python; }
    const PythonChild* child() const { return m_child; }

    /// A child that is silent for so long has stalled. It is not stopped, since a large model may be that slow.
    void setPatience(std::chrono::milliseconds patience) { m_silence.setInterval(patience); }

signals:
    /// Whether it is busy, or its step.
    void changed();
    void failed(const calibscope::ui::PythonFailure& failure);
    void stalled(int seconds);

private:
    void tryNextPython();
    void take(const QString& key, const QJsonValue& value);
    void passOver();
    void fail(PythonFailure::Kind kind, const QString& message);
    void dropChild();

    QJsonObject m_request;
    Done m_done;
    QStringList m_untried; ///< The first is running.
    QString m_python;
    QString m_complaint; ///< About the Python that came closest.
    qsizetype m_fewestMissing = 0;
    bool m_isReady = false;
    QStringList m_warnings;
    Step m_step;
    std::unique_ptr<QTemporaryDir> m_scratch;
    PythonChild* m_child = nullptr;
    QTimer m_silence;
};

} // namespace calibscope::ui
