// Whatever becomes of the Python child, the window says so, loses nothing and leaves nothing behind.
#include "core/system/environment.h"
#include "tests/support/modeller.h"
#include "ui/common/text.h"

#include <QDialog>
#include <QDir>
#include <QLineEdit>
#include <QPlainTextEdit>

#include <csignal>

using namespace calibscope;
using namespace calibscope::test;
using namespace std::chrono_literals;

namespace {

/// A Python that sees no installed package.
Path writeBarePython(const User& user, const std::string& name)
{
    std::filesystem::create_directories(user.file(name).parent_path());
    writeAtomically(user.file(name), "#!/bin/sh\nexec '" + modelPython().toStdString() + "' -I -S \"$@\"\n");
    std::filesystem::permissions(user.file(name), std::filesystem::perms::owner_all);
    return user.file(name);
}

qint64 childOf(qint64 parent)
{
    for (const QString& process : QDir("/proc").entryList({"[0-9]*"}, QDir::Dirs)) {
        QFile status("/proc/" + process + "/status");
        if (status.open(QIODevice::ReadOnly) &&
            status.readAll().contains("PPid:\t" + QByteArray::number(parent) + '\n'))
            return process.toLongLong();
    }
    return 0;
}

QString logOf(const User& user)
{
    user.click("Show log");
    QString log = user.find<QPlainTextEdit>("Log")->toPlainText();
    user.dialog<QDialog>()->reject();
    return log;
}

} // namespace

class TestPythonChild : public QObject {
    Q_OBJECT

private slots:
    void cancelEndsACaptureAndKeepsTheDocument()
    {
        const Modeller user;
        user.open(user.writeNetwork());
        const QStringList before = user.listing();
        user.describeModel();
        user.jam("calibration.npy");
        user.acceptDialog();
        const qint64 child = user.runningChild();
        QVERIFY(user.listing() != before);
        QCOMPARE(user.textOf("Step"), "Loading the model");
        user.click("Cancel");
        QVERIFY(!isRunning(child));
        user.settle();
        QCOMPARE(user.listing(), before);
        QCOMPARE(user.document().dump().title(), "net.h5");
        QCOMPARE(user.textOf("Notices"), "");
        user.drop({user.file("model.onnx")});
        QCOMPARE(user.find<QLineEdit>("Held-out inputs")->text(), ui::fromPath(user.file("held-out.npy")));
    }

    void aKilledChildIsABannerWithItsLog_data()
    {
        QTest::addColumn<int>("signal");
        QTest::addColumn<QString>("logged");
        QTest::newRow("killed") << SIGKILL << "";
        QTest::newRow("crashed") << SIGSEGV << "Fatal Python error";
    }

    void aKilledChildIsABannerWithItsLog()
    {
        QFETCH(const int, signal);
        QFETCH(const QString, logged);
        const Modeller user;
        user.openModel();
        const std::string inputs = readFile(user.file("held-out.npy"));
        user.jam("held-out.npy");
        user.click("Quantize");
        ::kill(static_cast<pid_t>(user.runningChild()), signal);
        user.settle();
        VERIFY_CONTAINS(user.textOf("Notices"), "Nothing was quantized. Python was ended by a signal");
        VERIFY_CONTAINS(logOf(user), logged);
        QVERIFY(user.bench().runs.all().empty());

        std::filesystem::remove(user.file("held-out.npy"));
        writeAtomically(user.file("held-out.npy"), inputs);
        user.click("Try again");
        user.settle();
        QCOMPARE(user.column("Runs", 0), QStringList("Run 1"));
        QCOMPARE(user.textOf("Notices"), "");
    }

    void aHangIsABannerThatShowsWhere()
    {
        const Modeller user;
        user.openModel();
        user.jam("calibration.npy");
        user.bench().runner.python().setPatience(2s);
        user.click("Quantize");
        const qint64 child = user.runningChild();
        const auto showsWhere = [&] {
            return user.textOf("Notices").contains("no progress for 2 s") &&
                   logOf(user).contains("in read_arrays");
        };
        QVERIFY(QTest::qWaitFor(showsWhere, patienceMs));
        user.click("Stop it");
        QVERIFY(!isRunning(child));
        QCOMPARE(user.textOf("Notices"), "");
    }

    void aFileThatIsGoneIsNamed()
    {
        const Modeller user;
        user.openModel();
        std::filesystem::remove(user.file("model.onnx"));
        user.quantize();
        VERIFY_CONTAINS(user.textOf("Notices"),
                        "Nothing was quantized. Cannot read " + ui::fromPath(user.file("model.onnx")));
    }

    void noChildOutlivesTheWindow()
    {
        Modeller user;
        user.describeModel();
        user.jam("calibration.npy");
        user.acceptDialog();
        const qint64 child = user.runningChild();
        user.restart();
        QVERIFY(!isRunning(child));

        QProcess program;
        program.start(ui::fromPath(resourceFolder() / "../../bin/calibscope"),
                      {ui::fromPath(user.file("model.onnx")), ui::fromPath(user.file("calibration.npy"))});
        QTRY_VERIFY_WITH_TIMEOUT(childOf(program.processId()) > 0, patienceMs);
        const qint64 orphan = childOf(program.processId());
        program.kill();
        program.waitForFinished();
        QTRY_VERIFY_WITH_TIMEOUT(!isRunning(orphan), patienceMs);
    }

    void saysWhatToInstallAndTakesAnotherPython()
    {
        const Modeller user;
        qputenv("CALIBSCOPE_PYTHON", "/no/python");
        user.drop({user.file("model.onnx"), user.file("calibration.npy")});
        VERIFY_CONTAINS(user.verdict(), "/no/python cannot be started");

        const auto choose = [&](const Path& python) {
            user.click("Choose Python…");
            user.answerFileDialog(python);
            return user.verdict();
        };
        const Path bare = writeBarePython(user, "python-bare");
        VERIFY_CONTAINS(choose(bare),
                        ui::fromPath(bare) + " -m pip install 'numpy>=1.22' 'h5py>=3.7' 'onnx>=1.19'");
        VERIFY_CONTAINS(choose(ui::toPath(modelPython())), "The model runs");
    }

    void passesOverAPythonThatLacksThePackages()
    {
        const Modeller user;
        const QByteArray path = qgetenv("PATH");
        const auto restore = qScopeGuard([&] { qputenv("PATH", path); });
        const Path bare = writeBarePython(user, "bare/python3");
        qunsetenv("CALIBSCOPE_PYTHON");
        qputenv("PATH",
                (bare.parent_path().string() + ':' + ui::toPath(modelPython()).parent_path().string()).c_str());
        user.drop({user.file("model.onnx"), user.file("calibration.npy")});
        VERIFY_CONTAINS(user.verdict(), "The model runs");
    }

    void withoutPythonAProjectOpensAndOnlyQuantizingFails()
    {
        Modeller user;
        user.openModel();
        const std::string scales = user.exportScales();
        user.saveThrough("File/Save project as…", "p.calibscope");
        qputenv("CALIBSCOPE_PYTHON", "/no/python");
        user.restart();
        user.open(user.file("p.calibscope"));
        QCOMPARE(user.exportScales(), scales);
        user.quantize();
        VERIFY_CONTAINS(user.textOf("Notices"), "Running a model needs Python");
        user.click("Choose Python…");
        user.answerFileDialog(ui::toPath(modelPython()));
        user.settle();
        QCOMPARE(user.column("Runs", 0), QStringList("Run 1"));
    }
};

QTEST_MAIN(TestPythonChild)
#include "tst_python_child.moc"
