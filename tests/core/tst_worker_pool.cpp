#include "core/base/worker_pool.h"

#include <QTest>

#include <atomic>
#include <latch>

using namespace calibscope;

class TestWorkerPool : public QObject {
    Q_OBJECT

private slots:
    void reportsTheFirstItemThatFailsHoweverLateItDoes()
    {
        WorkerPool pool(2);
        std::latch secondFailed(1);
        int failed = -1;
        try {
            pool.forEach(100, {}, [&](size_t item) {
                item == 0 ? secondFailed.wait() : secondFailed.count_down();
                throw std::runtime_error(std::to_string(item));
            });
        } catch (const std::runtime_error& error) {
            failed = std::stoi(error.what());
        }
        QCOMPARE(failed, 0);
    }

    void everyThreadJoinsTheLastNestedLoop()
    {
        WorkerPool pool(4);
        std::atomic<int> next = 0;
        std::atomic<int> arrived = 0;
        std::latch all(4);
        pool.share([&] {
            if (next++ > 0)
                return;
            pool.share([&] {
                ++arrived;
                all.arrive_and_wait();
            });
        });
        QCOMPARE(arrived.load(), 4);
    }

    void nestedLoopsDoEachItemOnce()
    {
        WorkerPool pool(3);
        std::vector<std::atomic<int>> visits(2000);
        const auto job = [&] {
            std::atomic<size_t> outer = 0;
            pool.share([&] {
                for (size_t i = outer++; i < 40; i = outer++) {
                    std::atomic<size_t> inner = 0;
                    pool.share([&] {
                        for (size_t j = inner++; j < 50; j = inner++)
                            ++visits[50 * i + j];
                    });
                }
            });
        };
        std::jthread other(job);
        job();
        other.join();
        QVERIFY(std::ranges::all_of(visits, [](const auto& count) { return count == 2; }));
    }

    void passesOnAHelpersException()
    {
        WorkerPool pool(2);
        std::latch both(2);
        const auto caller = std::this_thread::get_id();
        const auto work = [&] {
            both.arrive_and_wait();
            if (std::this_thread::get_id() != caller)
                throw std::range_error("from the helper");
        };
        QVERIFY_THROWS_EXCEPTION(std::range_error, pool.share(work));
    }
};

QTEST_APPLESS_MAIN(TestWorkerPool)
#include "tst_worker_pool.moc"
