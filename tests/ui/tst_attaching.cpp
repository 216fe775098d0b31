// What an edit or an attachment leaves as it is.
#include "tests/support/user.h"
#include "ui/models/layer_model.h"

#include <QSignalSpy>
#include <QTreeView>

using namespace calibscope;
using namespace calibscope::test;
using ui::LayerModel;

namespace {

constexpr std::string_view harm = R"({"format": "calibscope-sensitivity", "version": 1,
    "layers": {"relu": {"error": 0.1, "type": "int8", "symmetric": true}}})";

} // namespace

class TestAttaching : public QObject {
    Q_OBJECT

private slots:
    void anEditChangesOnlyItsOwnRow()
    {
        User user;
        user.open(user.writeLongDump(50));
        user.clickRow("Layers", "layer7");
        user.settle();
        const QAbstractItemModel* model = user.find<QTreeView>("Layers")->model();
        const QSignalSpy changes(model, &QAbstractItemModel::dataChanged);
        user.clickRow("Candidates", "kl");
        QVERIFY(!user.document().calibration().isFresh(LayerId{7}));
        QVERIFY(user.document().calibration().isFresh(LayerId{8}));
        user.settle();
        QCOMPARE(changes.size(), 1);
        QCOMPARE(changes[0][0].toModelIndex().row(), 7);
        QCOMPARE(changes[0][1].toModelIndex().row(), 7);
    }

    void theTableAndThePlotShareOneCalibration()
    {
        User user;
        const Probe probe = user.addProbe();
        const Path dump = user.writeNetwork();
        user.open(dump);
        user.clickRow("Layers", "fc");
        user.settle();
        QCOMPARE(probe.takeCalls(), Calls({{"conv", 1}, {"fc", 1}, {"relu", 1}}));

        user.choose("Edit/Select all layers");
        user.press(Qt::CTRL | Qt::Key_G);
        user.settle();
        QCOMPARE(probe.takeCalls(), Calls({{"conv + fc + relu", 1}}));
        QCOMPARE(user.exportScales(), User::commandLine({"calibrate", dump, "--group", "*"}));
    }

    void attachmentsKeepTheResults()
    {
        User user;
        const Probe probe = user.addProbe();
        user.open(user.writeNetwork());
        const ui::Calibration& calibration = user.document().calibration();
        const ui::Calibration::Rows before = calibration.rows();
        const QSignalSpy resets(&calibration, &ui::Calibration::aboutToReset);
        probe.takeCalls();

        user.load("File/Load name map…", "names.json", R"({"fc": "/fc/Gemm"})");
        QCOMPARE(calibration.rows(), before);
        user.load("File/Load sensitivity…", "harm.json", harm);
        // Only relu gains a prediction.
        QVERIFY(std::equal(before.begin(), before.end() - 1, calibration.rows().begin()));
        VERIFY_CONTAINS(user.textOf("Findings"), "relu");

        user.choose("File/Compare with held-out dump…");
        user.answerFileDialog(user.writeNetwork("other.h5"));
        user.settle();
        QCOMPARE(user.column("Layers", LayerModel::HeldOutSqnr), user.column("Layers", LayerModel::Sqnr));
        QCOMPARE(probe.takeCalls(), Calls());
        QCOMPARE(resets.size(), 0);
    }

    void attachingDoesNotCancelAReload_data()
    {
        QTest::addColumn<bool>("reloadsFirst");
        QTest::newRow("reload, attach") << true;
        QTest::newRow("attach, reload") << false;
    }

    void attachingDoesNotCancelAReload()
    {
        QFETCH(const bool, reloadsFirst);
        User user;
        user.open(user.writeNetwork());
        writeDump(user.file("net.h5"), {{"relu", {12, 2}, draw("relu", 24)}});
        writeAtomically(user.file("harm.json"), harm);
        writeAtomically(user.file("t.json"), R"({"relu": 1.27})");
        ui::Workbench& bench = user.bench();
        // No event is handled in between, so none of these has finished when the next starts.
        if (reloadsFirst)
            bench.opener.reload();
        bench.attacher.attach("Load", [&](AttachedFiles& files) { files.sensitivity = user.file("harm.json"); });
        bench.attacher.attach("Load", [&](AttachedFiles& files) { files.imports = {user.file("t.json")}; });
        bench.attacher.setHeldOut({user.file("net.h5")});
        if (!reloadsFirst)
            bench.opener.reload();
        user.settle();
        QCOMPARE(user.column("Layers", LayerModel::Harm), QStringList{"10.00%"});
        QCOMPARE(user.column("Candidates", 1).back(), "±1.27");
        QVERIFY(user.document().session().heldOut());
        QVERIFY(user.document().calibration().overview().warnings.empty());
    }

    void unloadingAnImportCanBeUndone()
    {
        User user;
        user.open(user.writeNetwork());
        const std::string plain = user.exportScales();
        user.load("File/Import scales…", "t.json", R"({"conv": 1.27, "fc": 2, "relu": 3})");
        user.click("Use it in all layers");
        user.clickRow("Candidates", "kl");
        const std::string mixed = user.exportScales();

        user.choose("File/Unload/Imported scales");
        user.settle();
        QCOMPARE(user.column("Layers", LayerModel::Method), QStringList({"kl", "mse", "mse"}));
        user.press(QKeySequence::Undo);
        QCOMPARE(user.exportScales(), mixed);
        for (int step = 0; step < 3; ++step)
            user.press(QKeySequence::Undo);
        QCOMPARE(user.exportScales(), plain);
        QVERIFY(!user.document().isModified());
    }

    void undoDoesNotBringBackWhatAFileHeldBefore()
    {
        User user;
        user.open(user.writeNetwork());
        const Path table = user.load("File/Import scales…", "t.json", R"({"conv": 1.27})");
        user.load("File/Load sensitivity…", "harm.json", harm);
        writeAtomically(table, R"({"conv": 2.540})");
        user.choose("File/Reload");
        user.settle();
        user.press(QKeySequence::Undo);
        user.settle();
        QCOMPARE(user.column("Candidates", 1).back(), "±2.54");
    }

    void harmIsOutdatedByAnotherScheme()
    {
        User user;
        user.open(user.writeNetwork());
        user.load("File/Load sensitivity…", "harm.json", harm);
        VERIFY_CONTAINS(user.textOf("Findings"), "10%");
        user.pick("Document type", "int4");
        user.settle();
        QCOMPARE(user.column("Layers", LayerModel::Harm).back(), "(10.00%)");
        QVERIFY(!user.textOf("Findings").contains("output"));
        VERIFY_CONTAINS(user.textOf("Notices"),
                        "relu is outdated: it was measured as int8 symmetric and is now int4 symmetric");
    }
};

QTEST_MAIN(TestAttaching)
#include "tst_attaching.moc"
