// What is worked out again, and what is not.
#include "core/session/session.h"
#include "tests/support/fixtures.h"
#include "tests/support/probe.h"

#include <latch>

using namespace calibscope;
using namespace calibscope::test;

namespace {

struct Key {
    int number;

    static LayerId layer() { return {}; }
    bool operator==(const Key&) const = default;
};

struct Value {
    int number;

    static size_t memoryUse() { return 1000; }
};

/// Layer b is tied to a. All choose the probe.
class Work {
public:
    explicit Work(const CacheBudget& budget = {1 << 24, 1 << 24, 1 << 24}) : session(open(budget)) {}

    Results analyzeAll()
    {
        std::vector<LayerRequest> requests;
        for (const LayerId layer : session.graph().layers())
            requests.push_back(session.requestFor(layer, true));
        return analyze(session.activations(), requests, {m_pool});
    }

    Calls callsAfter(const std::function<void(PlanEditor&)>& edit)
    {
        session = session.edited(edit);
        analyzeAll();
        return probe.takeCalls();
    }

    Path write(const std::string& name, std::string_view content) const
    {
        writeAtomically(folder / name, content);
        return folder / name;
    }

    TemporaryFolder folder;
    Probe probe;
    Session session;

private:
    Session open(const CacheBudget& budget) const
    {
        std::vector<NamedTensor> layers;
        for (unsigned seed = 0; const char* name : {"a", "b", "c", "d"})
            layers.push_back({name, {4, 5, 5}, draw("gaussian", 100, ++seed)});
        writeDump(folder / "a.h5", layers);
        writeAttribute(folder / "a.h5", "b", "scale_from", "a");
        MethodRegistry methods;
        methods.add(probe.method());
        return {{{{folder / "a.h5"}}, {.method = "probe"}}, methods, budget};
    }

    WorkerPool m_pool{4};
};

constexpr std::array layerC{LayerId{2}};
constexpr std::array layersBAndD{LayerId{1}, LayerId{3}};

} // namespace

class TestCache : public QObject {
    Q_OBJECT

private slots:
    void forgetsWhatWasUsedLongestAgo()
    {
        Memo<Key, Value> memo(2500);
        for (const int number : {1, 2, 1, 3})
            QCOMPARE(memo.get({number}, {}, [&] { return Value{10 * number}; })->number, 10 * number);
        QVERIFY(memo.find({1}));
        QVERIFY(!memo.find({2}));
        QVERIFY(memo.find({3}));
    }

    void computesOnlyWhatIsMissing()
    {
        Memo<Key, Value> memo(10'000);
        memo.remember({2}, std::make_shared<Value>(Value{20}));
        std::vector<size_t> asked;
        const auto values =
            memo.getAll(std::vector<Key>{{1}, {2}, {1}}, {}, [&](const std::vector<size_t>& places) {
                asked = places;
                return std::vector<Value>(places.size(), {10});
            });
        QCOMPARE(asked, std::vector<size_t>({0, 2}));
        QCOMPARE(values[1]->number, 20);
        QCOMPARE(values[2]->number, 10);
    }

    void remembersNoFailure()
    {
        Memo<Key, Value> memo(10'000);
        QVERIFY_THROWS_EXCEPTION(Error, memo.get({1}, {}, []() -> Value { refuse("no"); }));
        QCOMPARE(memo.get({1}, {}, [] { return Value{5}; })->number, 5);
    }

    void waitsForAnotherThreadUnlessStopped()
    {
        Memo<Key, Value> memo(10'000);
        std::latch started(1);
        std::latch mayFinish(1);
        const std::jthread first([&] {
            memo.get({1}, {}, [&] {
                started.count_down();
                mayFinish.wait();
                return Value{1};
            });
        });
        started.wait();
        std::stop_source stopped;
        stopped.request_stop();
        bool cancelled = false;
        try {
            memo.get({1}, stopped.get_token(), [] { return Value{2}; });
        } catch (const Cancelled&) {
            cancelled = true;
        }
        mayFinish.count_down();
        QVERIFY(cancelled);
        QCOMPARE(memo.get({1}, {}, [] { return Value{3}; })->number, 1);
    }

    void calibratesEachUnitOnceEvenWithoutACache()
    {
        Work work(CacheBudget{});
        QCOMPARE(work.callsAfter([](PlanEditor&) {}), Calls({{"a", 1}, {"c", 1}, {"d", 1}}));
        // The members' own calls are for the error that each would have alone.
        QCOMPARE(work.callsAfter([](PlanEditor& editor) { editor.group(layersBAndD); }),
                 Calls({{"a", 1}, {"a + d", 1}, {"c", 1}, {"d", 1}}));
    }

    void anEditRedoesOnlyWhatItTouches()
    {
        Work work;
        const Results first = work.analyzeAll();
        work.probe.takeCalls();
        QCOMPARE(work.callsAfter([](PlanEditor& editor) { editor.setRange(layerC, {-1, 1}); }), Calls());
        QCOMPARE(work.analyzeAll()[0], first[0]);
        QCOMPARE(work.callsAfter([](PlanEditor& editor) { editor.plan().setCompared("kl-ppq", true); }), Calls());
        QCOMPARE(work.callsAfter([](PlanEditor& editor) { editor.group(layersBAndD); }), Calls({{"a + d", 1}}));
        QCOMPARE(work.callsAfter([](PlanEditor& editor) { editor.reset(layerC); }), Calls());
        QCOMPARE(work.callsAfter([](PlanEditor& editor) { editor.changeScheme(layerC, {.symmetric = false}); }),
                 Calls({{"c", 1}}));
        QCOMPARE(work.callsAfter([](PlanEditor& editor) { editor.setAxis(LayerId{2}, AxisRole::Channel, 1); }),
                 Calls({{"c", 1}}));
        QCOMPARE(work.callsAfter([](PlanEditor& editor) { editor.plan().selection.excludedSamples = {1}; }).size(),
                 size_t{4});
        QCOMPARE(work.callsAfter([](PlanEditor& editor) { editor.plan() = {.method = "probe"}; }), Calls());
        QCOMPARE(work.analyzeAll(), first);
    }

    void attachingKeepsTheResults()
    {
        Work work;
        Session& session = work.session;
        AttachedFiles files{{work.write("t.json", R"({"c": 1.27})")}};
        session = session.with(session.readAttachments(files));
        session = session.edited([](PlanEditor& editor) { editor.plan().setCompared("t.json", true); });
        const Results first = work.analyzeAll();
        work.probe.takeCalls();

        files.sensitivity = work.write(
            "s.json", R"({"format": "calibscope-sensitivity", "version": 1, "layers": {"a": {"error": 1}}})");
        session = session.with(session.readAttachments(files));
        const Results measured = work.analyzeAll();
        QVERIFY(!first[0]->chosen()->metrics.predicted);
        QVERIFY(measured[0]->chosen()->metrics.predicted);
        // The layer tied to the measured one is redone with it.
        QCOMPARE(measured[1]->chosen()->metrics.mse(), first[1]->chosen()->metrics.mse());
        QVERIFY(std::equal(first.begin() + 2, first.end(), measured.begin() + 2));

        session = session.with(session.openHeldOut({work.folder / "a.h5"}));
        QCOMPARE(work.analyzeAll()[1]->chosen()->heldOut.value().mse(), first[1]->chosen()->metrics.mse());

        files.nameMap = work.write("n.json", R"({"d": "c", "c": null})");
        session = session.with(session.readAttachments(files));
        QVERIFY(work.analyzeAll()[3]->find("t.json")->hasNumbers());
        QCOMPARE(work.probe.takeCalls(), Calls());
    }

    void aFileOrMethodThatIsLoadedAgainIsNotTheSame()
    {
        Work work;
        Session& session = work.session;
        for (const char* table : {R"({"c": 1})", R"({"c": 12.7})"}) {
            session = session.with(session.readAttachments({{work.write("t.json", table)}}));
            session = session.edited([](PlanEditor& editor) { editor.plan().setCompared("t.json", true); });
            work.analyzeAll();
        }
        QCOMPARE(work.analyzeAll()[2]->find("t.json")->quantizer.scale, 0.1F);

        const Probe second;
        MethodRegistry methods = session.proposers().methods;
        methods.add(second.method());
        session = session.withMethods(methods);
        work.analyzeAll();
        QCOMPARE(second.takeCalls().size(), size_t{3});
    }
};

QTEST_APPLESS_MAIN(TestCache)
#include "tst_cache.moc"
