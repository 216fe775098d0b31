#include "tests/support/modeller.h"

#include "core/system/environment.h"
#include "ui/common/text.h"

#include <QDir>
#include <QDropEvent>
#include <QMimeData>

#include <sys/stat.h>

namespace calibscope::test {
namespace {

QByteArray python(const QStringList& arguments)
{
    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    environment.insert("PYTHONPATH", ui::fromPath(sourceFolder() / "python"));
    environment.insert("CALIBSCOPE_CLI", ui::fromPath(resourceFolder() / "../../bin/calibscope-cli"));
    QProcess process;
    process.setProcessEnvironment(environment);
    process.start(modelPython(), QStringList("-B") + arguments);
    const bool succeeded = process.waitForFinished(patienceMs) && process.exitCode() == 0;
    require(succeeded, modelPython() + " failed; ./dev test sets it up. " + process.readAllStandardError());
    return process.readAllStandardOutput();
}

} // namespace

QString modelPython()
{
    static const QString program =
        qEnvironmentVariable("CALIBSCOPE_PYTHON", ui::fromPath(sourceFolder() / "build/python/bin/python"));
    return program;
}

Modeller::Modeller()
{
    static const TemporaryFolder originals;
    if (!stampOf(originals / "model.onnx"))
        python({ui::fromPath(sourceFolder() / "tests/support/window_models.py"), ui::fromPath(originals / "")});
    std::filesystem::copy(originals / "", file(""), std::filesystem::copy_options::recursive);
    qputenv("CALIBSCOPE_PYTHON", modelPython().toLocal8Bit());
    qputenv("OMP_NUM_THREADS", "1");
}

void Modeller::drop(const std::vector<Path>& files) const
{
    QList<QUrl> urls;
    for (const Path& path : files)
        urls << QUrl::fromLocalFile(ui::fromPath(path));
    QMimeData data;
    data.setUrls(urls);
    QDragEnterEvent enter({10, 10}, Qt::CopyAction, &data, Qt::LeftButton, {});
    QDropEvent drop({10, 10}, Qt::CopyAction, &data, Qt::LeftButton, {});
    QApplication::sendEvent(&window(), &enter);
    QApplication::sendEvent(&window(), &drop);
}

QString Modeller::verdict() const
{
    require(QTest::qWaitFor([&] { return textOf("Check") != "Checking…"; }, patienceMs), "The check did not end");
    return textOf("Check");
}

void Modeller::describeModel(const std::string& inputs, const std::string& model) const
{
    drop({file(model), file(inputs)});
    type("Held-out inputs", ui::fromPath(file("held-out.npy")));
    const QString said = verdict();
    require(said.contains("The model runs"), said);
}

void Modeller::openModel(const std::string& inputs, const std::string& model) const
{
    describeModel(inputs, model);
    acceptDialog();
    settle();
    require(document().isOpen(), textOf("Notices"));
}

void Modeller::quantize() const
{
    click("Quantize");
    settle();
}

void Modeller::jam(const std::string& name) const
{
    std::filesystem::remove(file(name));
    require(::mkfifo(file(name).c_str(), 0600) == 0, "No pipe was made");
}

qint64 Modeller::runningChild() const
{
    const ui::PythonLane& lane = bench().runner.python();
    require(QTest::qWaitFor([&] { return lane.isBusy() && lane.step().name != "start"; }, patienceMs),
            "Python did not start");
    return lane.child()->processId();
}

QStringList Modeller::listing() const
{
    QStringList names = QDir(ui::fromPath(file(""))).entryList(QDir::AllEntries | QDir::Hidden | QDir::System);
    // The window's own folders are made when they are first needed.
    names.removeIf([](const QString& name) { return name == "settings" || name == "cache"; });
    return names;
}

QByteArray Modeller::package(const std::vector<std::string>& arguments)
{
    QStringList words{"-m", "calibscope"};
    std::ranges::transform(arguments, std::back_inserter(words), QString::fromStdString);
    return python(words);
}

bool isRunning(qint64 process)
{
    // An orphan may stay listed until somebody reaps it.
    QFile status(QString("/proc/%1/stat").arg(process));
    return status.open(QIODevice::ReadOnly) && !status.readAll().contains(") Z ");
}

} // namespace calibscope::test
