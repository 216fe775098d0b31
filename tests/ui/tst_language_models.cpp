// Tokens, run-time scales and the comparison of precisions in the window.
#include "tests/support/user.h"
#include "ui/plots/token_plot.h"
#include "ui/window/workspace.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QLineEdit>
#include <QTabWidget>

using namespace calibscope;
using namespace calibscope::test;
using ui::Workspace;

namespace {

constexpr uint64_t channels = 64;
constexpr uint64_t massiveChannel = 41;

/// down, q and k, in batches of 24 and 12 tokens. Token 0 of down is massive in one channel, and k is a copy of q.
Path writeDecoder(const User& user)
{
    std::vector<NamedTensor> tensors;
    for (const uint64_t tokens : {24U, 12U}) {
        const Shape shape{4, tokens, channels};
        const Values ordinary = draw("gaussian", volume(shape), static_cast<unsigned>(tokens));
        Values massive = ordinary;
        for (uint64_t sample = 0; sample < shape[0]; ++sample)
            massive[sample * tokens * channels + massiveChannel] = 3000;
        const std::string batch = tokens == 24 ? "/batch_0" : "/batch_1";
        tensors.insert(tensors.end(), {{"down:input" + batch, shape, massive},
                                       {"q:input" + batch, shape, ordinary},
                                       {"k:input" + batch, shape, ordinary}});
    }
    Path path = user.file("decoder.h5");
    writeDump(path, tensors);
    writeAttribute(path, "k:input/batch_0", "scale_from", "q:input");
    writeAttribute(path, "k:input/batch_0", "same_tensor", 1);
    return path;
}

QTabWidget& tabsOf(const User& user)
{
    return *user.find<QTabWidget>("Views");
}

QJsonObject parsed(const std::string& text)
{
    return QJsonDocument::fromJson(QByteArray::fromStdString(text)).object();
}

} // namespace

class TestLanguageModels : public QObject {
    Q_OBJECT

private slots:
    void leadsFromTheFindingToTheMassiveValue()
    {
        User user;
        user.open(writeDecoder(user));
        VERIFY_CONTAINS(user.textOf("Findings"), QRegularExpression("Token 0 is \\d+× larger .*channel 41"));
        QVERIFY(!user.textOf("Findings").contains("SmoothQuant"));
        user.clickRow("Layers", "q:input");
        user.press(Qt::Key_F8);
        user.settle();
        QCOMPARE(tabsOf(user).currentIndex(), Workspace::TokensTab);
        const auto* plot = user.find<ui::TokenPlot>("Token map");
        QCOMPARE(plot->labels(), QStringList{"token 0, channel 41: 3000"});
        VERIFY_CONTAINS(user.textOf("Token verdict"), "Without token 0");

        const auto readoutAt = [&](int panel, double token, double y) {
            const ui::Frame frame = plot->frame(panel);
            moveMouse(user.find<QWidget>("Token map"), QPointF(frame.pixelX(token), frame.pixelY(y)).toPoint(), {},
                      {});
            return plot->readout();
        };
        QCOMPARE(readoutAt(0, 0, massiveChannel), "token 0, channel 41: 3000");
        VERIFY_CONTAINS(readoutAt(2, 20, 50), "50% of the sequences reach it");

        user.click("Scale per token");
        user.settle();
        QVERIFY(user.unitOf("down:input").scheme.isDynamic());
        QVERIFY(!user.textOf("Findings").contains("Token 0"));
    }

    void keepsItsFindingsWhenAnotherAxisIsViewed()
    {
        User user;
        user.open(writeDecoder(user));
        user.clickRow("Layers", "down:input");
        user.settle();
        const QString findings = user.textOf("Findings");
        user.choose("View/Channels");
        user.pick("Channel axis", "axis 0 (8)");
        user.settle();
        QVERIFY(user.document().focus().detail()->info.axes[AxisRole::Channel] == 0);
        QCOMPARE(user.textOf("Findings"), findings);
    }

    void comparesPrecisionsAsTheCommandLineDoes()
    {
        User user;
        const Path dump = writeDecoder(user);
        user.open(dump);
        user.clickRow("Layers", "down:input");
        user.settle();
        user.choose("View/Precisions");
        user.settle();
        const QJsonObject printed =
            parsed(User::commandLine({"compare", dump.string(), "--precisions", "--json"}));
        QStringList expected;
        for (const auto& score : printed["precisions"].toArray()) {
            const QJsonValue sqnr =
                printed["layers"]["down:input"][score.toObject().value("precision").toString()]["sqnr_db"];
            expected << (sqnr.isDouble() ? QString::number(sqnr.toDouble(), 'f', 1) : "–");
        }
        QCOMPARE(expected.size(), 7);
        QCOMPARE(user.column("Precisions", 1), expected);

        user.clickRow("Precisions", "MXFP4");
        user.click("Use for all layers");
        user.settle();
        QCOMPARE(user.exportScales(), User::commandLine({"calibrate", dump.string(), "--type", "mxfp4"}));
        user.clickRow("Precisions", "per-token int8");
        user.click("Use for the selected layers");
        user.settle();
        QCOMPARE(describe(user.unitOf("down:input").scheme), "int8 symmetric, per token");
        QCOMPARE(describe(user.unitOf("k:input").scheme), "mxfp4");
        QCOMPARE(user.column("Precisions", 1), expected);
    }

    void forgetsTheComparisonOfAnotherDump()
    {
        User user;
        user.open(writeDecoder(user));
        user.choose("View/Precisions");
        user.settle();
        const Path smaller = user.file("smaller.h5");
        writeDump(smaller, {{"x", {4, 8, 32}, draw("gaussian", 1024)}});
        user.open(smaller);
        user.choose("View/Precisions");
        user.settle();
        QCOMPARE(user.column("Precisions", 1), user.column("Precisions", 4));
    }

    void hasAThresholdOnlyForNvfp4()
    {
        User user;
        user.open(writeDecoder(user));
        user.clickRow("Layers", "q:input");
        user.pick("Layer type", "mxfp8");
        user.settle();
        QCOMPARE(user.column("Candidates", 1), QStringList{"dynamic"});
        QVERIFY(user.find<QLineEdit>("Range maximum")->isReadOnly());
        for (const char* view : {"Channels", "Tokens", "Samples", "Network", "Distribution"}) {
            user.choose(QString("View/") + view);
            user.settle();
        }

        user.pick("Layer type", "nvfp4");
        user.settle();
        user.type("Range maximum", "1.3125");
        user.press(Qt::Key_Return);
        const QJsonValue entry = parsed(user.exportScales()).value("layers")["k:input"];
        QCOMPARE(entry["global_scale"].toDouble(), 0x1p-11);
        QVERIFY(entry["clipped"].toDouble() > 0.1);
        QCOMPARE(entry["scale_from"].toString(), "q:input");
    }

    void hidesTheViewsWithoutTokens()
    {
        User user;
        const Path dump = user.file("images.h5");
        writeDump(dump, {{"conv", {4, 4, 4, 4}, draw("gaussian", 256)}});
        user.open(dump);
        QVERIFY(!tabsOf(user).isTabVisible(Workspace::TokensTab));
        QVERIFY(!tabsOf(user).isTabVisible(Workspace::PrecisionsTab));
        user.press(Qt::CTRL | Qt::Key_3);
        QCOMPARE(tabsOf(user).currentIndex(), Workspace::SamplesTab);
    }
};

QTEST_MAIN(TestLanguageModels)
#include "tst_language_models.moc"
