#include "ui/jobs/python_lane.h"

#include <QCoreApplication>
#include <QDir>
#include <QSettings>

namespace calibscope::ui {
namespace {

using namespace std::chrono_literals;

constexpr qsizetype unusable = 1000;

/// The likeliest first, and at least one.
QStringList pythons()
{
    // The wheel's launcher names its environment's Python in both variables, unless the user has named one.
    const QString launched = qEnvironmentVariable("CALIBSCOPE_LAUNCHER_PYTHON");
    const QString named = qEnvironmentVariable("CALIBSCOPE_PYTHON");
    QStringList programs{named == launched ? QString() : named, QSettings().value("python").toString(), launched};
    QStringList folders{QCoreApplication::applicationDirPath()};
    for (const char* environment : {"CONDA_PREFIX", "VIRTUAL_ENV"}) {
        if (qEnvironmentVariableIsSet(environment))
            folders.prepend(qEnvironmentVariable(environment) + "/bin");
    }
    folders << qEnvironmentVariable("PATH").split(QDir::listSeparator());
    for (const QString& folder : programs[0].isEmpty() ? folders : QStringList()) {
        const QFileInfo program(QDir(folder).canonicalPath() + "/python3");
        if (QDir::isAbsolutePath(folder) && program.isExecutable())
            programs << program.filePath();
    }
    programs.removeAll(QString());
    programs.removeDuplicates();
    return programs.isEmpty() ? QStringList("python3") : programs;
}

QString shellWord(QString word)
{
    const bool isPlain =
        std::ranges::all_of(word, [](QChar c) { return c.isLetterOrNumber() || QString("/._-").contains(c); });
    return isPlain ? word : '\'' + word.replace('\'', "'\\''") + '\'';
}

} // namespace

PythonLane::PythonLane()
{
    m_silence.setSingleShot(true);
    m_silence.setInterval(2min);
    connect(&m_silence, &QTimer::timeout, this, [this] { emit stalled(m_silence.interval() / 1000); });
}

PythonLane::~PythonLane()
{
    // Before its folder goes.
    dropChild();
}

void PythonLane::choosePython(const QString& program)
{
    QSettings().setValue("python", program);
}

void PythonLane::start(QJsonObject request, const QString& folder, Done done)
{
    dropChild();
    m_scratch = std::make_unique<QTemporaryDir>(folder + "/.calibscope-XXXXXX");
    if (!m_scratch->isValid())
        return fail(PythonFailure::Refusal,
                    tr("Nothing can be written in %1: %2.").arg(folder, m_scratch->errorString()));
    m_request = std::move(request);
    m_request["scratch"] = m_scratch->path();
    m_request["patience"] = m_silence.interval() / 1000.0;
    m_done = std::move(done);
    m_untried = pythons();
    m_fewestMissing = unusable + 1;
    m_warnings.clear();
    m_step = {"start"};
    tryNextPython();
    emit changed();
}

void PythonLane::cancel()
{
    dropChild();
    m_scratch.reset();
    m_done = nullptr;
    emit changed();
}

void PythonLane::dropChild()
{
    m_silence.stop();
    if (PythonChild* child = std::exchange(m_child, nullptr)) {
        child->kill();
        // One of its signals may have led here.
        child->deleteLater();
    }
}

void PythonLane::tryNextPython()
{
    dropChild();
    m_isReady = false;
    m_child = new PythonChild(m_untried.front(), m_request, m_scratch->path(), this);
    connect(m_child, &PythonChild::answered, this, &PythonLane::take);
    connect(m_child, &PythonChild::ended, this, [this](const QString& how) {
        if (m_isReady)
            return fail(PythonFailure::Crash, tr("Python %1 before it had finished.").arg(how));
        if (m_fewestMissing > unusable) {
            m_fewestMissing = unusable;
            m_complaint =
                tr("%1 %2. Install Python 3.10 or later with: python3 -m pip install numpy h5py onnx onnx-ir "
                   "onnxruntime pillow")
                    .arg(m_untried.front(), how);
        }
        passOver();
    });
    m_silence.start();
}

void PythonLane::passOver()
{
    m_untried.removeFirst();
    if (m_untried.isEmpty())
        fail(PythonFailure::NoPython,
             tr("Running a model needs Python and ONNX Runtime, but %1").arg(m_complaint));
    else
        tryNextPython();
}

void PythonLane::take(const QString& key, const QJsonValue& value)
{
    m_silence.start();
    if (key == "missing") {
        QStringList words{m_untried.front(), "-m", "pip", "install"};
        words << value.toVariant().toStringList();
        std::ranges::transform(words, words.begin(), shellWord);
        if (words.size() < m_fewestMissing) {
            m_fewestMissing = words.size();
            m_complaint = tr("%1 lacks some packages. Choose another Python, or run: %2")
                              .arg(m_untried.front(), words.join(' '));
        }
        return passOver();
    }
    if (key == "error")
        return fail(PythonFailure::Refusal, value.toString());
    if (key == "result") {
        const Done done = m_done;
        const QStringList warnings = m_warnings;
        cancel();
        return done(value.toObject(), warnings);
    }
    if (key == "ready") {
        m_isReady = true;
        m_python = m_untried.front();
        m_step = {"load"};
    } else if (key == "warning" && !m_warnings.contains(value.toString())) {
        m_warnings << value.toString();
    } else if (key == "progress") {
        m_step = {value["step"].toString(), value["done"].toInt(), value["total"].toInt()};
    }
    emit changed();
}

void PythonLane::fail(PythonFailure::Kind kind, const QString& message)
{
    const PythonFailure failure{kind, message, m_child ? m_child->log() : QString()};
    cancel();
    emit failed(failure);
}

} // namespace calibscope::ui
