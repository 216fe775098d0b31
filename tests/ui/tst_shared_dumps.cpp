// The window reads each dump with a known answer just as the command line does, whose tests check the answers.
#include "core/base/json.h"
#include "tests/support/user.h"

using namespace calibscope;
using namespace calibscope::test;

class TestSharedDumps : public QObject {
    Q_OBJECT

private slots:
    void initTestCase()
    {
        if (!std::filesystem::exists(sharedFolder() / "dumps"))
            QSKIP("The full test sets are not beside the checkout.");
    }

    void opensEveryCase()
    {
        const User user;
        const Json cases = Json::parse(readFile(sharedFolder() / "dumps/expected.json"))["files"];
        for (const auto& item : cases.items()) {
            const Path path = sharedFolder() / "dumps" / item.key();
            const Json expected = Json::parse(User::commandLine({"inspect", path, "--json"}));
            user.bench().opener.close();
            user.bench().opener.open({path});
            user.settle();
            const QString notices = user.textOf("Notices");
            QCOMPARE(user.document().isOpen(), !item.value().contains("error"));
            if (expected.contains("error")) {
                QCOMPARE(notices.toStdString(), expected["error"]["message"].get<std::string>());
                continue;
            }
            const Dump& dump = user.document().dump();
            QCOMPARE(dump.layers.size(), expected["layers"].size() + expected["failed"].size());
            QCOMPARE(dump.skipped.size(), expected["skipped"].size());
            for (const Json& warning : expected["warnings"])
                QVERIFY2(notices.contains(warning["message"].get<std::string>().c_str()), item.key().c_str());
            for (const LayerId layer : dump.layers.ids()) {
                const std::string& name = dump.layers[layer].info.name;
                const LayerResult& result = *user.document().calibration().result(layer);
                QCOMPARE(result.failure.has_value(), expected["failed"].contains(name));
                if (result.failure)
                    continue;
                const Json& want = expected["layers"][name];
                const Statistics& got = result.statistics;
                QVERIFY2(want["count"] == got.count, (item.key() + " " + name).c_str());
                QVERIFY2(want["nan"] == got.nan, (item.key() + " " + name).c_str());
                QVERIFY2(want["inf"] == got.inf, (item.key() + " " + name).c_str());
                QVERIFY2((got.count == 0 || (want["min"] == got.min && want["max"] == got.max)),
                         (item.key() + " " + name).c_str());
            }
        }
    }
};

QTEST_MAIN(TestSharedDumps)
#include "tst_shared_dumps.moc"
