#include "core/base/json_reader.h"
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/system/glob.h"
#include "core/system/text_file.h"

#include <QTest>

using namespace calibscope;
using namespace std::string_literals;

class TestText : public QObject {
    Q_OBJECT

private slots:
    void ordersNumbersByValue()
    {
        const std::vector<std::string> sorted{"a", "a01", "a1", "a2", "a2b", "a10", "a99999999999999999999999",
                                              "b"};
        for (size_t i = 0; i < sorted.size(); ++i) {
            for (size_t j = 0; j < sorted.size(); ++j)
                QCOMPARE(naturalLess(sorted[i], sorted[j]), i < j);
        }
    }

    void matchesPatterns()
    {
        QVERIFY(globMatches("layer3.*.conv?", "layer3.10.conv2"));
        QVERIFY(globMatches("*", "a/b"));
        QVERIFY(globMatches("h.[0-2]", "h.1"));
        QVERIFY(!globMatches("h.[!0-2]", "h.1"));
        QVERIFY(globMatches("out[0]", "out[0]"));
        QVERIFY(globMatches("?層", "卷層"));
        QVERIFY(globMatches("卷*", "卷層"));
        QVERIFY(!globMatches("conv", "conv1"));
        QVERIFY(!globMatches("conv?", "conv"));
    }

    void spellsOutWhatIsNotText()
    {
        QCOMPARE(validUtf8("é\xff\xc0\x80\n"), "é\\xff\\xc0\\x80\n"s);
        QCOMPARE(printable("a\x1b[2J\n\xc2\x9b"), "a\\x1b[2J\\n\\u009b"s);
        QCOMPARE(displayWidth("a卷é"), size_t{4});
    }

    void decodesFilesAsEditorsSaveThem()
    {
        QCOMPARE(decodeText("\xEF\xBB\xBF{é}"), "{é}"s);
        QCOMPARE(decodeText("\xFF\xFE{\0\xE9\0\x3D\xD8\x25\xDD"s), "{é🔥"s);
        QCOMPARE(decodeText("\xFE\xFF\0{\x53\x77"s), "{卷"s);
        QVERIFY_THROWS_EXCEPTION(Malformed, textFrom("\xFF\xFE{\0\x3D\xD8{\0"s));
    }

    void defusesFormulas()
    {
        for (const auto& name : {"=cmd"s, "+1"s, "-minus"s, "@x"s, " =x"s})
            QCOMPARE(spreadsheetText(name), "'" + name);
        QCOMPARE(spreadsheetText("\t=x"), "\\x09=x"s);
        QCOMPARE(spreadsheetText("a=b"), "a=b"s);
    }

    void readsTypedNumbers()
    {
        QCOMPARE(parseTypedNumber(" 2,5 ").value(), 2.5);
        QCOMPARE(parseTypedNumber("−1.5e2").value(), -150.0);
        for (const char* text : {"", "1,000.5", "nan", "inf", "1e999", "2 3", "+-1"})
            QVERIFY2(!parseTypedNumber(text), text);
    }

    void writesNumbersForReading()
    {
        QCOMPARE(formatNumber(12345.6), "12346"s);
        QCOMPARE(formatNumber(-0.0), "0"s);
        QCOMPARE(formatShare(1), "100%"s);
        QCOMPARE(formatShare(0.99999), ">99.9%"s);
        QCOMPARE(formatShare(1e-9), "<0.0001%"s);
        QCOMPARE(formatCount(536'870'912), "537 M"s);
    }
};

QTEST_APPLESS_MAIN(TestText)
#include "tst_text.moc"
