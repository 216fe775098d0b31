#include "core/formats/formats.h"
#include "core/session/session.h"
#include "core/summary/summary_sum.h"
#include "core/tensors/layer_reader.h"
#include "tests/support/fixtures.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <fstream>

using namespace calibscope;
using namespace calibscope::test;

namespace {

/// All but the floating-point sums.
bool identical(const Summary& a, const Summary& b)
{
    return a.count == b.count && a.zeros == b.zeros && a.nan == b.nan && a.inf == b.inf &&
           a.range() == b.range() && a.leastMagnitude == b.leastMagnitude && a.negative == b.negative &&
           a.positive == b.positive && a.distinct == b.distinct && a.droppedSum == b.droppedSum &&
           a.extents[AxisRole::Sample] == b.extents[AxisRole::Sample] &&
           a.extents[AxisRole::Channel] == b.extents[AxisRole::Channel];
}

Summary summaryOf(const LayerValues& source, const Selection& selection = {}, unsigned threads = 1)
{
    WorkerPool pool(threads);
    return summarize({source, selection, pool});
}

} // namespace

class TestScan : public QObject {
    Q_OBJECT

private slots:
    void dependsOnNeitherBlocksNorThreads()
    {
        for (const char* name : {"gaussian", "relu6", "pixels"}) {
            const Values values = draw(name, 6 * 10 * 7 * 33);
            for (const size_t axis : {1, 3}) {
                const Summary whole = summaryOf(Tensor(values, {6, 10, 7, 33}, axis));
                for (const uint64_t blockSize : {20, 100, 700, 5000})
                    QVERIFY2(identical(whole, summaryOf(Tensor(values, {6, 10, 7, 33}, axis, blockSize), {}, 3)),
                             name);
            }
        }
    }

    void tracesExtremesToSampleAndChannel()
    {
        Values values = draw("gaussian", 5 * 8 * 40);
        values[(3 * 8 + 6) * 40 + 11] = 50;
        values[(1 * 8 + 2) * 40] = -70;
        const Summary summary = summaryOf(Tensor(values, {5, 8, 40}, 1, 90));
        QVERIFY((summary.positive.extremes[0] == Extreme(50, ByRole<uint64_t>{3, 6})));
        QVERIFY((summary.negative.extremes[0] == Extreme(-70, ByRole<uint64_t>{1, 2})));
        QCOMPARE(summary.extents[AxisRole::Sample].max[3], 50.0F);
        QCOMPARE(summary.extents[AxisRole::Channel].min[2], -70.0F);
        std::ranges::sort(values, std::greater());
        QVERIFY(std::ranges::equal(summary.positive.extremes, std::span(values).first(64), {}, &Extreme::value));
    }

    void poolsLongAxes()
    {
        Values values(100'000 * 2, 1);
        values[2 * 99'999] = 9;
        const Summary summary = summaryOf(Tensor(values, {100'000, 2}));
        QCOMPARE(summary.extents[AxisRole::Sample].size(), size_t{25'000});
        QCOMPARE(summary.extents[AxisRole::Sample].max.back(), 9.0F);
        QCOMPARE(summary.positive.extremes[0].at[AxisRole::Sample], uint64_t{99'999});
    }

    void selectsSamplesChannelsAndMasks()
    {
        Values values = draw("laplace", 6 * 4 * 10);
        values[10] = -65504;
        values[11] = NAN;
        values[2 * 40 + 10] = NAN;
        Values kept;
        for (size_t i = 0; i < values.size(); ++i) {
            if (i / 40 != 2 && i / 40 != 5 && i / 10 % 4 == 1 && i != 10)
                kept.push_back(values[i]);
        }
        const Summary expected = summaryOf(Tensor(kept));
        for (const uint64_t blockSize : {7, 40, 1000}) {
            const Summary selected = summaryOf(Tensor(values, {6, 4, 10}, 1, blockSize), {{2, 5}, 1, true});
            QCOMPARE(selected.count, expected.count);
            QCOMPARE(selected.nan, uint64_t{1});
            QVERIFY(selected.range() == expected.range());
            QVERIFY(selected.negative.keys == expected.negative.keys);
            QVERIFY(!selected.extents[AxisRole::Sample].hasValues(2));
            QVERIFY(!selected.extents[AxisRole::Channel].hasValues(0));
        }
    }

    void summingGivesWhatMergingGives()
    {
        Summary merged;
        SummarySum sum;
        for (const std::string& name : distributions()) {
            const Summary summary = summaryOf(Tensor(draw(name, 3000)));
            merged.merge(summary);
            sum.add(summary);
            QVERIFY2(identical(sum.total(), merged), name.c_str());
        }
    }

    void countsPastThirtyTwoBits()
    {
        Summary summary = summaryOf(Tensor(Values(1000, 2)));
        for (int i = 0; i < 24; ++i)
            summary.merge(Summary(summary));
        QCOMPARE(summary.positive.counts[0], uint64_t{1000} << 24);
    }

    void exportsTheSameOnAnyNumberOfThreads()
    {
        const TemporaryFolder folder;
        std::vector<NamedTensor> layers{{"big", {12, 100'000}, draw("laplace", 1'200'000)}};
        for (const std::string& name : distributions())
            layers.push_back({name, {12, 40'000}, draw(name, 480'000)});
        layers.resize(5);
        writeDump(folder / "a.h5", layers, {5, 30'000});
        const Project project{{{folder / "a.h5"}}, {.method = "kl-nvidia", .groups = {{"big", "uniform"}}}};
        const auto exported = [&](unsigned threads) {
            const Session session(project, {}, {.summaries = 1 << 20});
            std::vector<LayerRequest> requests;
            for (const LayerId layer : session.graph().layers())
                requests.push_back(session.requestFor(layer, true));
            WorkerPool pool(threads);
            const Results results = analyze(session.activations(), requests, {pool});
            return jsonFormat().write(scaleTableOf(session.dump(), session.plan(), results), {});
        };
        const std::string threaded = exported(4);
        QVERIFY(threaded.find("\"big\"") != std::string::npos);
        QCOMPARE(threaded, exported(1));
    }

    void takesNoLockAndClosesWhenDone()
    {
        const TemporaryFolder folder;
        writeDump(folder / "a.h5", {{"conv", {4, 4}, draw("gaussian", 16)}}, {2, 2});
        const auto openDescriptors = [] {
            return std::distance(std::filesystem::directory_iterator("/dev/fd"), {});
        };
        const auto before = openDescriptors();
        const Dump dump = openDump(defaultStore(), std::vector{folder / "a.h5"});
        int lockable = 0;
        {
            const auto files = dump.store->open(dump.files);
            LayerReader(dump, dump.layers.front(), *files).read(0, [&](const Slab&) {
                const int descriptor = ::open((folder / "a.h5").c_str(), O_RDONLY);
                lockable += ::flock(descriptor, LOCK_EX | LOCK_NB) == 0 ? 1 : 0;
                ::close(descriptor);
            });
        }
        QCOMPARE(lockable, 4);
        QCOMPARE(openDescriptors(), before);
    }

    void stopsWhenAsked()
    {
        const Tensor tensor(draw("gaussian", 10'000), {}, {}, 100);
        const std::stop_source stop;
        Scan scan = tensor.scan();
        scan.stop = stop.get_token();
        stop.request_stop();
        QVERIFY_THROWS_EXCEPTION(Cancelled, summarize(scan));
        QCOMPARE(summarize(tensor.scan()).count, uint64_t{10'000});
    }

    void noticesAFileThatChangesUnderIt_data()
    {
        QTest::addColumn<QString>("change");
        QTest::addColumn<bool>("chunked");
        for (const char* change : {"shrinks", "grows", "replaced", "removed"}) {
            QTest::addRow("%s contiguous", change) << change << false;
            QTest::addRow("%s chunked", change) << change << true;
        }
    }

    void noticesAFileThatChangesUnderIt()
    {
        QFETCH(QString, change);
        QFETCH(bool, chunked);
        const TemporaryFolder folder;
        const Path path = folder / "a.h5";
        for (const char* name : {"a.h5", "b.h5"})
            writeDump(folder / name, {{"conv", {4, 30'000}, draw("gaussian", 120'000)}},
                      chunked ? Shape{1, 30'000} : Shape{});
        const Dump dump = openDump(defaultStore(), std::vector{path});
        const auto files = dump.store->open(dump.files);
        std::once_flag once;
        const auto interfere = [&] {
            if (change == "shrinks")
                std::filesystem::resize_file(path, 5000);
            else if (change == "grows")
                std::ofstream(path, std::ios::app) << "more";
            else if (change == "replaced")
                std::filesystem::rename(folder / "b.h5", path);
            else
                std::filesystem::remove(path);
        };
        Failure failure;
        try {
            LayerReader(dump, dump.layers.front(), *files).read(0, [&](const Slab&) {
                std::call_once(once, interfere);
            });
        } catch (const Error& error) {
            failure = error.failure();
        }
        QCOMPARE(failure.cause, Cause::FileChanged);
        QVERIFY(failure.message.find("a.h5, layer conv") != std::string::npos);
        QVERIFY(dump.changedOnDisk());
    }
};

QTEST_APPLESS_MAIN(TestScan)
#include "tst_scan.moc"
