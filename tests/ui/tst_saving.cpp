// Saving, exporting and recovering, without losing anything.
#include "tests/support/user.h"
#include "ui/common/text.h"

#include <QDir>
#include <QMessageBox>
#include <QPushButton>

#include <fstream>
#include <sys/stat.h>

using namespace calibscope;
using namespace calibscope::test;
namespace fs = std::filesystem;

namespace {

void answerQuestion(const User& user, QMessageBox::StandardButton answer)
{
    QTest::mouseClick(user.dialog<QMessageBox>()->button(answer), Qt::LeftButton);
    QApplication::processEvents();
}

/// As `git pull` would.
void chooseInFile(const Path& file, const std::string& method)
{
    Project project = loadProject(file);
    project.plan.layers["conv"].method = method;
    writeAtomically(file, projectText(project, file.parent_path()));
}

std::string methodInFile(const Path& file)
{
    return loadProject(file).plan.entryOf("conv").method;
}

} // namespace

class TestSaving : public QObject {
    Q_OBJECT

private slots:
    void savesReopensAndAgreesWithTheCommandLine()
    {
        User user;
        fs::create_directory(user.file("work"));
        user.open(user.writeNetwork("work/net.h5", 40));
        user.click("Exclude sample 7");
        user.settle();
        user.drag(user.document().focus().chosen()->range.max, 3);
        user.clickRow("Layers", "relu");
        user.pick("Layer type", "uint4");
        const std::string exported = user.exportScales();
        QVERIFY(user.window().isWindowModified());
        VERIFY_CONTAINS(user.saveThrough("File/Save project", "work/p.calibscope").c_str(),
                        "\"inputs\": [\n    \"net.h5\"\n  ]");
        QVERIFY(!user.window().isWindowModified());

        user.restart();
        fs::rename(user.file("work"), user.file("moved"));
        QCOMPARE(User::commandLine({"calibrate", user.file("moved/p.calibscope")}), exported);
        user.open(user.file("moved/p.calibscope"));
        QCOMPARE(user.exportScales(), exported);
        QVERIFY(!user.window().isWindowModified());
    }

    void asksBeforeDiscarding()
    {
        User user;
        user.open(user.writeNetwork());
        user.clickRow("Candidates", "kl");
        QVERIFY(!user.window().close());
        answerQuestion(user, QMessageBox::Cancel);
        user.choose("File/Close");
        answerQuestion(user, QMessageBox::Save);
        user.answerFileDialog(user.file("p.calibscope"));
        QVERIFY(!user.document().isOpen());

        user.open(user.file("p.calibscope"));
        user.clickRow("Candidates", "minmax");
        user.window().close();
        answerQuestion(user, QMessageBox::Discard);
        QVERIFY(!user.window().isVisible());
        QCOMPARE(methodInFile(user.file("p.calibscope")), "kl");
    }

    void recoversAfterACrash()
    {
        User user;
        user.open(user.writeNetwork());
        user.clickRow("Candidates", "kl");
        const std::string exported = user.exportScales();
        const Path data = user.file("data");
        const auto isCopy = [](const fs::directory_entry& entry) { return entry.path().extension() == ".work"; };
        const auto copies = [&] { return std::ranges::count_if(fs::recursive_directory_iterator(data), isCopy); };
        QTRY_COMPARE(copies(), 1);
        QVERIFY(ui::Recovery::leftovers().empty());

        // A crash leaves the folder as it is now, with no process behind the lock.
        fs::copy(data, user.file("at-crash"), fs::copy_options::recursive);
        user.restart();
        QCOMPARE(copies(), 0);
        for (const auto& entry : fs::recursive_directory_iterator(user.file("at-crash"))) {
            if (entry.is_regular_file() && entry.path().extension() != ".lock")
                fs::copy(entry.path(), data / fs::relative(entry.path(), user.file("at-crash")));
        }
        user.restart();
        VERIFY_CONTAINS(user.textOf("Notices"), "unsaved choices for net.h5");
        user.click("Recover");
        user.settle();
        QCOMPARE(user.exportScales(), exported);
        QVERIFY(user.window().isWindowModified());
        QVERIFY(user.textOf("Notices").isEmpty());
        QVERIFY(ui::Recovery::leftovers().empty());
    }

    void neverDropsAWaitingExportSilently()
    {
        User user;
        user.addProbe().hold();
        user.startOpening(user.writeNetwork());
        user.choose("File/Export scales…");
        user.answerFileDialog(user.file("out.json"));
        QVERIFY(!user.window().close());
        user.bench().opener.close();
        VERIFY_CONTAINS(user.textOf("Notices"), "out.json was not written");
    }

    void asksBeforeOverwritingAProjectThatChangedOnDisk()
    {
        User user;
        user.open(user.writeNetwork());
        const Path file = user.file("p.calibscope");
        const std::string first = user.saveThrough("File/Save project", "p.calibscope");
        user.clickRow("Candidates", "kl");
        writeAtomically(file, first);
        user.choose("File/Save project");
        QCOMPARE(methodInFile(file), "kl");

        chooseInFile(file, "percentile");
        QVERIFY(!user.bench().save(file));
        user.choose("File/Save project");
        answerQuestion(user, QMessageBox::Cancel);
        user.choose("File/Save project");
        user.click("Save as…");
        user.answerFileDialog(user.file("mine.calibscope"));
        QCOMPARE(methodInFile(file), "percentile");
        QCOMPARE(methodInFile(user.file("mine.calibscope")), "kl");

        user.open(file);
        user.clickRow("Candidates", "minmax");
        chooseInFile(file, "kl");
        user.choose("File/Save project");
        user.click("Reload");
        user.settle();
        QCOMPARE(user.unitOf("conv").choice.label, "kl");
        QVERIFY(!user.window().isWindowModified());

        user.clickRow("Candidates", "minmax");
        chooseInFile(file, "percentile");
        user.choose("File/Close");
        answerQuestion(user, QMessageBox::Save);
        QVERIFY(user.document().isOpen());
        user.click("Overwrite");
        QCOMPARE(methodInFile(file), "minmax");
        QVERIFY(!user.document().isOpen());
    }

    void offersToReloadAProjectThatChangedOnDisk()
    {
        User user;
        user.open(user.writeNetwork());
        user.saveThrough("File/Save project", "p.calibscope");
        chooseInFile(user.file("p.calibscope"), "kl");
        QTRY_VERIFY_WITH_TIMEOUT(user.textOf("Notices").contains("p.calibscope has changed on disk"), 30'000);
        user.click("Reload project");
        user.settle();
        QCOMPARE(user.unitOf("conv").choice.label, "kl");
        QCOMPARE(user.textOf("Notices"), "");
    }

    void recoveredWorkDoesNotOverwriteLaterChanges()
    {
        User user;
        user.open(user.writeNetwork());
        const Path file = user.file("p.calibscope");
        user.saveThrough("File/Save project", "p.calibscope");
        const Project work = user.document().session().project();
        const ui::ProjectFile asSaved = user.document().file();
        user.restart();
        chooseInFile(file, "kl");
        user.bench().opener.openUnsaved(work, asSaved);
        user.settle();
        QVERIFY(!user.bench().save(file));
        QCOMPARE(methodInFile(file), "kl");
    }

    void cancelsSavingASummary()
    {
        User user;
        user.open(user.writeNetwork());
        const std::string earlier = user.saveThrough("File/Save summary…", "net.calsum");
        QTRY_VERIFY(!user.bench().exporter.isSummarizing());
        user.document().setExcluded(1, true);
        user.settle();
        // The writer waits at a pipe until somebody reads it, so the summary cannot be done before the click.
        QCOMPARE(::mkfifo(user.file("pipe").c_str(), 0600), 0);
        user.bench().exporter.exportImage(user.file("pipe"), "x");
        user.bench().exporter.exportSummary(user.file("net.calsum"));
        const bool closed = user.window().close();
        user.click("Cancel");
        std::ifstream(user.file("pipe")).ignore(9);
        QVERIFY(!closed);
        QTRY_VERIFY(user.textOf("Notices").contains("net.calsum was not written, as saving was cancelled"));
        QVERIFY(readFile(user.file("net.calsum")) == earlier);
        QCOMPARE(QDir(ui::fromPath(user.file(""))).entryList({".calibscope-*"}, QDir::Hidden | QDir::Files),
                 QStringList());
    }

    void refusesAnExportOverAModelBeforeTheWork()
    {
        User user;
        const std::string model = "\x08\x08\x12\x07pytorch";
        writeAtomically(user.file("model.json"), model);
        user.startOpening(user.writeNetwork());
        user.bench().exporter.exportScales(user.file("model.json"), scaleFormats()[0]);
        QVERIFY(!user.bench().exporter.isWaiting());
        VERIFY_CONTAINS(user.textOf("Notices"), "model.json is an ONNX model");
        user.settle();
        QCOMPARE(readFile(user.file("model.json")), model);
    }

    void aPictureReplacesAnEarlierOne()
    {
        User user;
        user.open(user.writeNetwork());
        user.saveThrough("File/Save plot…", "plot.png");
        user.bench().exporter.exportImage(user.file("plot.png"), "later");
        QTRY_COMPARE(readFile(user.file("plot.png")), "later");
    }

    void neverWritesOverTheDump()
    {
        User user;
        const Path dump = user.writeNetwork("net.json");
        const std::string before = readFile(dump);
        user.open(dump);
        QVERIFY(!user.bench().save(dump));
        user.bench().notices.withdraw("error");
        user.bench().exporter.exportScales(dump, scaleFormats()[0]);
        VERIFY_CONTAINS(user.textOf("Notices"), "is an input");
        QVERIFY(readFile(dump) == before);
    }
};

QTEST_MAIN(TestSaving)
#include "tst_saving.moc"
