// Opening, saving and losing nothing.
#include "tests/support/user.h"
#include "ui/common/text.h"
#include "ui/models/layer_model.h"

#include <QDir>
#include <QLabel>
#include <QMessageBox>
#include <QMimeData>
#include <QPushButton>
#include <QTreeView>

#include <fstream>
#include <sys/stat.h>

using namespace calibscope;
using namespace calibscope::test;
using ui::LayerModel;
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
    project.plan.choose({"conv"}, method);
    writeAtomically(file, projectText(project, file.parent_path()));
}

std::string methodInFile(const Path& file)
{
    return loadProject(file).plan.methodFor("conv");
}

} // namespace

class TestFiles : public QObject {
    Q_OBJECT

private slots:
    void opensSamplesDropsAndRecentFiles()
    {
        User user;
        user.click("ResNet-18");
        user.settle();
        QCOMPARE(user.column("Layers", LayerModel::Name).mid(0, 3), QStringList({"input", "act1", "maxpool"}));

        QMimeData dropped;
        dropped.setUrls({QUrl::fromLocalFile(ui::fromPath(user.writeNetwork()))});
        QDragEnterEvent enter({50, 50}, Qt::CopyAction | Qt::MoveAction, &dropped, Qt::LeftButton, {});
        QDropEvent drop({50, 50}, Qt::CopyAction | Qt::MoveAction, &dropped, Qt::LeftButton, {});
        QApplication::sendEvent(&user.window(), &enter);
        QApplication::sendEvent(&user.window(), &drop);
        user.settle();
        QCOMPARE(drop.dropAction(), Qt::CopyAction);
        VERIFY_CONTAINS(user.window().windowTitle(), "net.h5");

        user.window().resize(780, 600);
        user.window().close();
        user.restart();
        QCOMPARE(user.window().height(), 600);
        user.click("net.h5");
        user.settle();
        user.choose("File/Close");
        user.choose("File/Open recent/net.h5");
        user.settle();
        QCOMPARE(user.column("Layers", LayerModel::Name).size(), 3);
    }

    void badInputLeavesTheDocumentAsItWas()
    {
        User user;
        user.open(user.writeNetwork());
        const std::string before = user.exportScales();
        writeAtomically(user.file("page.h5"), "<html>");
        writeDump(user.file("bare.h5"), {});
        for (const auto& [name, words] : std::map<std::string, QString>{
                 {"page.h5", "not an HDF5 file."}, {"bare.h5", "has no layers"}, {"gone.h5", "does not exist."}}) {
            user.document().open({user.file(name)});
            user.settle();
            VERIFY_CONTAINS(user.textOf("Notices"), words);
            VERIFY_CONTAINS(user.textOf("Notices"), name.c_str());
        }
        QCOMPARE(user.exportScales(), before);
        user.click("Dismiss");
        QCOMPARE(user.textOf("Notices"), "");
    }

    void namesStayText()
    {
        User user;
        writeDump(user.file("[*]<i>.h5"), {{"<b>R&D\n\xff", {3}, {1, NAN, 2}}});
        user.open(user.file("[*]<i>.h5"));
        QCOMPARE(user.column("Layers", LayerModel::Name)[0], "<b>R&D\\n\\xff");
        VERIFY_CONTAINS(user.find<QTreeView>("Layers")->model()->index(0, 1).data(Qt::ToolTipRole).toString(),
                        "&lt;b&gt;R&amp;D");
        int labels = 0;
        for (const QLabel* label : user.window().findChildren<QLabel*>()) {
            labels += label->text().contains("<b>") ? 1 : 0;
            QVERIFY(!label->text().contains("<b>") || label->textFormat() == Qt::PlainText);
        }
        QVERIFY(labels >= 2);
    }

    void cancelsAndResumes()
    {
        User user;
        const Path dump = user.writeLongDump();
        user.startOpening(dump);
        QCOMPARE(user.column("Layers", LayerModel::Name).size(), 400);
        user.click("Cancel");
        user.settle();
        VERIFY_CONTAINS(user.textOf("Dump facts"), "cancelled with");
        user.click("Resume");
        user.click("Cancel");
        QCOMPARE(user.exportScales(), User::commandLine({"calibrate", dump}));
    }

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
        QCOMPARE(loadProject(user.file("p.calibscope")).plan.methodFor("conv"), std::string("kl"));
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
        QVERIFY(user.window().isWindowModified() && user.textOf("Notices").isEmpty() &&
                ui::Recovery::leftovers().empty());
    }

    void asksWhereAMovedDumpIs()
    {
        User user;
        user.open(user.writeNetwork());
        user.clickRow("Candidates", "kl");
        user.saveThrough("File/Save project", "p.calibscope");
        user.restart();
        fs::rename(user.file("net.h5"), user.file("other.h5"));
        user.open(user.file("p.calibscope"));
        VERIFY_CONTAINS(user.textOf("Notices"), "net.h5 does not exist");
        user.click("Locate files…");
        user.answerFileDialog(user.file("other.h5"));
        user.settle();
        QCOMPARE(user.column("Layers", LayerModel::Method)[0], "kl");
        user.press(QKeySequence::Save);
        QCOMPARE(loadProject(user.file("p.calibscope")).inputs[0].filename(), Path("other.h5"));
    }

    void reloadsAChangedDumpAndKeepsWhatApplies()
    {
        User user;
        user.open(user.writeNetwork());
        user.choose("Edit/Select all layers");
        user.choose("Layer/Use method/kl");
        user.settle();
        writeDump(user.file("net.h5"),
                  {{"conv", {12, 500}, draw("uniform", 6000)}, {"new", {12, 2}, draw("uniform", 24)}});
        QTRY_VERIFY_WITH_TIMEOUT(user.textOf("Notices").contains("changed on disk"), 30'000);
        user.exportScales();
        QTRY_VERIFY(user.textOf("Notices").contains("as it was before it changed on disk"));
        user.click("Reload");
        user.settle();
        QCOMPARE(user.column("Layers", LayerModel::Name).size(), 3);
        user.click("Go on without them");
        user.settle();
        QCOMPARE(user.column("Layers", LayerModel::Method), QStringList({"kl", "mse"}));
        VERIFY_CONTAINS(user.textOf("Notices"), "the choices for layer fc, the choices for layer relu");
    }

    void noticesANewFileInAFolder()
    {
        User user;
        fs::create_directory(user.file("batches"));
        user.writeNetwork("batches/0.h5");
        user.choose("File/Open folder…");
        user.answerFileDialog(user.file("batches"));
        user.settle();
        QVERIFY(!user.document().dump().changedOnDisk());
        user.writeNetwork("batches/1.h5");
        QVERIFY(user.document().dump().changedOnDisk());
    }

    void keepsWorkDoneWhileOpening()
    {
        User user;
        user.open(user.writeNetwork());
        ui::Document& document = user.document();
        document.reload();
        QVERIFY(document.save(user.file("p.calibscope")));
        user.settle();
        QCOMPARE(document.file(), user.file("p.calibscope"));

        document.open({user.writeNetwork("other.h5")});
        document.setExcluded(1, true);
        user.settle();
        VERIFY_CONTAINS(user.window().windowTitle(), "net.h5");
        user.click("Go on without them");
        VERIFY_CONTAINS(user.window().windowTitle(), "other.h5");
    }

    void neverDropsAWaitingExportSilently()
    {
        User user;
        user.startOpening(user.writeLongDump());
        user.choose("Methods/NVIDIA/mse-nvidia");
        user.choose("File/Export scales…");
        user.answerFileDialog(user.file("out.json"));
        QVERIFY(!user.window().close());
        user.document().close();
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
        QVERIFY(!user.document().save(file));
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
        QCOMPARE(user.document().plan().methodFor("conv"), "kl");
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
        QCOMPARE(user.document().plan().methodFor("conv"), "kl");
        QCOMPARE(user.textOf("Notices"), "");
    }

    void recoveredWorkDoesNotOverwriteLaterChanges()
    {
        User user;
        user.open(user.writeNetwork());
        const Path file = user.file("p.calibscope");
        user.saveThrough("File/Save project", "p.calibscope");
        const Project work = user.document().project();
        const ui::ProjectFile asSaved = user.document().projectFile();
        user.restart();
        chooseInFile(file, "kl");
        user.document().openUnsaved(work, asSaved);
        user.settle();
        QVERIFY(!user.document().save(file));
        QCOMPARE(methodInFile(file), "kl");
    }

    void cancelsSavingASummary()
    {
        User user;
        user.open(user.writeNetwork());
        const std::string earlier = user.saveThrough("File/Save summary…", "net.calsum");
        QTRY_VERIFY(!user.window().exporter().isSummarizing());
        user.document().setExcluded(1, true);
        user.settle();
        // The writer waits at a pipe until somebody reads it, so the summary cannot be done before the click.
        QCOMPARE(::mkfifo(user.file("pipe").c_str(), 0600), 0);
        user.window().exporter().exportImage(user.file("pipe"), "x");
        user.window().exporter().exportSummary(user.file("net.calsum"));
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
        user.window().exporter().exportScales(user.file("model.json"), scaleFormats()[0]);
        QVERIFY(!user.window().exporter().isWaiting());
        VERIFY_CONTAINS(user.textOf("Notices"), "model.json is an ONNX model");
        user.settle();
        QCOMPARE(readFile(user.file("model.json")), model);
    }

    void aPictureReplacesAnEarlierOne()
    {
        User user;
        user.open(user.writeNetwork());
        user.saveThrough("File/Save plot…", "plot.png");
        user.window().exporter().exportImage(user.file("plot.png"), "later");
        QTRY_COMPARE(readFile(user.file("plot.png")), "later");
    }

    void neverWritesOverTheDump()
    {
        User user;
        const Path dump = user.writeNetwork("net.json");
        const std::string before = readFile(dump);
        user.open(dump);
        QVERIFY(!user.document().save(dump));
        ui::Exporter exporter(user.document());
        QString complaint;
        connect(&exporter, &ui::Exporter::noticed, [&](const ui::Notice& notice) { complaint = notice.text; });
        exporter.exportScales(dump, scaleFormats()[0]);
        QTRY_VERIFY(complaint.contains("is an input"));
        QVERIFY(readFile(dump) == before);
    }

    void offersTheOtherReading()
    {
        User user;
        writeDump(user.file("a.h5"),
                  {{"qk/0", {1, 2}, {1, -65504}}, {"qk/1", {1, 2}, {3, 4}}, {"labels", {2}, {0, 1}}});
        user.open(user.file("a.h5"));
        VERIFY_CONTAINS(user.textOf("Notices"), "qk/0 … qk/1 could be layers or batches");
        user.click("Merge as batches");
        user.settle();
        QCOMPARE(user.column("Layers", LayerModel::Name), QStringList{"qk"});
        user.click("Leave masks out");
        user.settle();
        QCOMPARE(user.document().calibration().result(0)->statistics.min, 1.0);
        QCOMPARE(user.textOf("Notices"), "");

        user.click("Skipped datasets");
        QTRY_COMPARE(user.column("Preview", 0), QStringList({"qk", "labels"}));
        QCOMPARE(user.column("Preview", 2)[1], "labels, ids or other side data");
    }

    void previewsAnImport()
    {
        User user;
        writeDump(user.file("a.h5"), {{"hidden", {4, 2, 3}, draw("gaussian", 24)}});
        user.choose("File/Open with options…");
        user.answerFileDialog(user.file("a.h5"));
        QTRY_COMPARE(user.column("Preview", 0), QStringList{"hidden"});
        user.pick("Layer axis", "1");
        const QStringList layers{"hidden/layer_0", "hidden/layer_1"};
        QTRY_COMPARE(user.column("Preview", 0), layers);
        user.acceptDialog();
        user.settle();
        QCOMPARE(user.column("Layers", LayerModel::Name), layers);
    }
};

QTEST_MAIN(TestFiles)
#include "tst_files.moc"
