// Ties, units and edits, on graphs without values.
#include "core/plan/adaptation.h"
#include "core/plan/sensitivity.h"
#include "tests/support/tensors.h"

#include <QTest>

using namespace calibscope;
using namespace calibscope::test;
using namespace std::string_literals;

namespace {

using Ties = std::vector<std::pair<std::string, std::string>>;

Dump dumpOf(const Ties& ties)
{
    Dump dump{.inputs = {{"a.h5"}}};
    std::vector<Layer> layers;
    for (const auto& [name, owner] : ties)
        layers.push_back({{.name = name, .shape = {4, 2}, .axes = {0, 1}, .scaleFrom = owner}});
    dump.setLayers(std::move(layers));
    return dump;
}

/// conv and pool are tied to relu.
struct Network {
    Dump dump = dumpOf({{"conv", "relu"}, {"relu", ""}, {"pool", "relu"}, {"fc", ""}, {"head", ""}});
    Graph graph{dump};
    Proposers proposers;
    Plan plan;
    PlanEditor editor{plan, graph, proposers};

    std::vector<LayerId> ids(const LayerNames& names) const
    {
        std::vector<LayerId> layers;
        for (const std::string& name : names)
            layers.push_back(graph.find(name).value());
        return layers;
    }

    ScaleUnit unit(const std::string& name) const { return editor.units().unitOf(ids({name})[0]); }
    LayerNames names(const LayerList& list) const { return graph.namesOf(std::vector(list.begin(), list.end())); }
    std::string schemeOf(const std::string& name) const { return describe(unit(name).scheme); }
    void retype(const std::string& name, const char* type)
    {
        editor.changeScheme(ids({name}), {.type = parseNumberType(type)});
    }

    /// Makes it the document's choice.
    void import(const std::map<std::string, std::string>& schemes)
    {
        ImportedScales file{"t.json"};
        for (const auto& [name, words] : schemes) {
            const Scheme scheme = schemeNamed(words);
            const Quantizer quantizer =
                scheme.type == keptFloat ? Quantizer{{keptFloat}} : quantizerFor({-1, 3}, scheme);
            file.byLayer[name] = [=](const Scheme&) { return Proposal{{-1, 3}, quantizer}; };
        }
        proposers.imports.push_back(std::make_shared<ImportedScales>(file));
        plan.chooseForAll(file.id);
    }
};

} // namespace

class TestPlan : public QObject {
    Q_OBJECT

private slots:
    void followsAChainOfAnyLength()
    {
        Ties ties;
        for (int i = 0; i < 5000; ++i)
            ties.emplace_back(std::to_string(i), i < 4999 ? std::to_string(i + 1) : "absent");
        const Graph graph(dumpOf(ties));
        QVERIFY(std::ranges::all_of(graph.layers(),
                                    [&](LayerId layer) { return graph.ownerOf(layer) == LayerId{4999}; }));
        QCOMPARE(graph.withTied(LayerId{4999}).size(), size_t{5000});
        QCOMPARE(graph.withTied(LayerId{4999}).front(), LayerId{4999});
    }

    void marksWhatLeadsIntoACycle()
    {
        const Graph graph(
            dumpOf({{"in", "a"}, {"a", "b"}, {"b", "a"}, {"late", "b"}, {"self", "self"}, {"x", "y"}, {"y", ""}}));
        LayerNames circular;
        for (const LayerId layer : graph.layers()) {
            if (graph.hasCircularTies(layer))
                circular.push_back(graph.nameOf(graph.ownerOf(layer)));
        }
        QCOMPARE(circular, LayerNames({"in", "a", "b", "late", "self"}));
        QCOMPARE(graph.nameOf(graph.ownerOf(LayerId{5})), "y"s);
    }

    void resolvesLayersTiesAndGroups()
    {
        Network net;
        QCOMPARE(net.names(net.unit("fc").appliesTo), LayerNames{"fc"});
        QCOMPARE(net.names(net.unit("pool").calibratedOn), LayerNames{"relu"});
        QCOMPARE(net.names(net.unit("pool").appliesTo), LayerNames({"relu", "conv", "pool"}));

        net.editor.group(net.ids({"head", "pool", "conv"}));
        QCOMPARE(net.names(net.unit("conv").calibratedOn), LayerNames({"head", "relu"}));
        QCOMPARE(net.names(net.unit("conv").appliesTo), LayerNames({"head", "relu", "conv", "pool"}));
        QVERIFY(net.unit("conv") == net.unit("head"));
        QVERIFY(net.unit("fc").id != net.unit("head").id);
    }

    void tiesDoNotHoldForScalesPerChannel()
    {
        Network net;
        net.editor.changeScheme(net.ids({"relu"}), {.granularity = Granularity{1}});
        QCOMPARE(net.names(net.unit("relu").appliesTo), LayerNames{"relu"});
        QCOMPARE(net.names(net.unit("pool").calibratedOn), LayerNames{"pool"});
        QCOMPARE(net.unit("relu").choice.label, "minmax"s);
        QCOMPARE(net.unit("pool").choice.label, "mse"s);
    }

    void aChoiceIsAMethodARangeOrAnImport()
    {
        Network net;
        net.import({{"fc", "int8"}});
        net.editor.choose(net.ids({"conv"}), "kl");
        net.editor.setRange(net.ids({"head"}), {1, 2});
        QCOMPARE(net.unit("pool").choice.method()->id, "kl"s);
        QCOMPARE(net.unit("fc").choice.file()->id, "t.json"s);
        QVERIFY(*net.unit("head").choice.range() == Range(0, 2));

        net.editor.choose(net.ids({"head"}), "gone");
        QVERIFY(net.unit("head").choice == Proposer{"gone"});
        QVERIFY(net.unit("head").manual == Range(0, 2));
    }

    void anEditThatIsUndoneByHandLeavesNothing()
    {
        Network net;
        net.retype("pool", "uint4");
        QCOMPARE(net.plan.layers.begin()->first, "relu"s);
        net.retype("conv", "int8");
        net.editor.group(net.ids({"fc", "head"}));
        net.editor.choose(net.ids({"fc"}), "kl");
        net.editor.reset(net.ids({"head"}));
        net.editor.ungroup(net.ids({"fc"}));
        QVERIFY(net.plan == Plan{});
    }

    void membersTakeTheFirstOnesChoicesAndKeepThem()
    {
        Network net;
        net.editor.choose(net.ids({"fc"}), "kl");
        net.editor.setAxis(net.ids({"head"})[0], AxisRole::Channel, 0);
        net.editor.group(net.ids({"fc", "head", "relu"}));
        net.retype("pool", "int4");
        net.editor.ungroup(net.ids({"head"}));
        QCOMPARE(net.plan.groups, std::vector<LayerNames>({{"fc", "relu"}}));
        QCOMPARE(net.unit("head").choice.label, "kl"s);
        QCOMPARE(net.schemeOf("head"), "int4 symmetric"s);
        QVERIFY(net.plan.entryOf("head").axes[AxisRole::Channel] == 0);
        QVERIFY(net.plan.entryOf("fc").axes == Axes{});
    }

    void aLargeGroupsMembersShareOneList()
    {
        Ties ties;
        for (int i = 0; i < 20'000; ++i)
            ties.emplace_back(std::to_string(i), "");
        const Graph graph(dumpOf(ties));
        const Proposers proposers;
        Plan plan;
        PlanEditor editor(plan, graph, proposers);
        editor.group(graph.matching({}));
        const ScaleUnit first = editor.units().unitOf(LayerId{0});
        editor.choose(graph.matching({}), "kl");
        const ScaleUnit last = editor.units().unitOf(LayerId{19'999});
        QCOMPARE(last.calibratedOn.size(), size_t{20'000});
        QCOMPARE(&*last.calibratedOn.begin(), &*first.calibratedOn.begin());
    }

    void anotherTypeKeepsTheSymmetry_data()
    {
        QTest::addColumn<QString>("document");
        QTest::addColumn<QStringList>("types");
        QTest::addColumn<QString>("expected");
        QTest::newRow("signed") << "uint8" << QStringList{"int16"} << "int16 asymmetric";
        QTest::newRow("wider") << "int8 asymmetric" << QStringList{"int16"} << "int16 asymmetric";
        QTest::newRow("symmetric") << "int8" << QStringList{"int16"} << "int16 symmetric";
        QTest::newRow("unsigned") << "int8" << QStringList{"uint8"} << "uint8 asymmetric";
        QTest::newRow("its own") << "int8" << QStringList{"uint8", "int16"} << "int16 asymmetric";
        QTest::newRow("by way of float") << "uint8" << QStringList{"float", "int16"} << "int16 asymmetric";
        QTest::newRow("float8") << "uint8" << QStringList{"fp8-e4m3"} << "fp8-e4m3";
    }

    void anotherTypeKeepsTheSymmetry()
    {
        QFETCH(const QString, document);
        QFETCH(const QStringList, types);
        Network net;
        net.plan.scheme = schemeNamed(document.toStdString());
        for (const QString& type : types)
            net.retype("fc", qPrintable(type));
        QTEST(QString::fromStdString(net.schemeOf("fc")), "expected");
        validate(net.unit("fc").scheme);
    }

    void theDocumentsSchemeReachesLayersWithTheirOwn()
    {
        Network net;
        net.retype("fc", "int16");
        net.retype("head", "float");
        net.editor.changeScheme(net.ids({"relu"}), {.symmetric = false});
        QCOMPARE(net.plan.changeScheme({.powerOfTwo = true}), LayerNames{});
        QCOMPARE(net.schemeOf("fc"), "int16 symmetric, power-of-two scale"s);

        QCOMPARE(net.plan.changeScheme({.type = parseNumberType("int4")}), LayerNames{"fc"});
        QCOMPARE(net.schemeOf("relu"), "int4 asymmetric, power-of-two scale"s);
        QCOMPARE(net.schemeOf("fc"), "int16 symmetric, power-of-two scale"s);
        QCOMPARE(net.schemeOf("head"), "float"s);
    }

    void widensWhatAnImportLeftNarrow()
    {
        Network net;
        net.import({{"relu", "int16"}, {"fc", "float"}, {"head", "uint8"}});
        const Sensitivity harm{{"relu", {0.5}}, {"fc", {0.4}}, {"head", {0.1}}};
        QCOMPARE(net.graph.namesOf(widenMostHarmful(net.editor, harm, "2")), LayerNames{"head"});
        QCOMPARE(net.schemeOf("head"), "uint16 asymmetric"s);
    }

    void theDocumentsOwnTypeCanOverrideAnImport()
    {
        Network net;
        net.import({{"fc", "int4"}});
        net.retype("fc", "int8");
        QVERIFY(net.unit("fc").ownScheme);
    }

    void dropsWhatNoLongerApplies()
    {
        Network net;
        net.plan.layers = {
            {"gone", {.method = "kl"}}, {"pool", {.method = "kl"}}, {"conv", {.axes = {std::nullopt, 0}}}};
        net.plan.groups = {{"pool", "gone", "fc"}};
        net.plan.selection.excludedSamples = {1, 9};
        const std::string message = adaptPlan(net.plan, 10, net.dump, net.graph).value().message;
        for (const char* part : {"layer gone", "the place of pool", "the exclusion of sample 9", "had 10 samples"})
            QVERIFY2(message.find(part) != std::string::npos, message.c_str());
        QCOMPARE(net.plan.groups, std::vector<LayerNames>({{"relu", "fc"}}));
        QCOMPARE(net.unit("fc").choice.label, "kl"s);
        QVERIFY(net.plan.layers.contains("conv"));
        QVERIFY(!adaptPlan(net.plan, 4, net.dump, net.graph));
    }
};

QTEST_APPLESS_MAIN(TestPlan)
#include "tst_plan.moc"
