#include "core/base/error.h"
#include "ui/jobs/job_lane.h"

#include <QSignalSpy>
#include <QTest>
#include <QThread>

#include <condition_variable>
#include <latch>

using namespace calibscope;
using ui::JobLane;

namespace {

void waitForStop(const std::stop_token& stop)
{
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait(lock, stop, [] { return false; });
}

} // namespace

class TestJobLane : public QObject {
    Q_OBJECT

private slots:
    void worksElsewhereAndAnswersHereInOrder()
    {
        JobLane lane;
        const QSignalSpy busy(&lane, &JobLane::busyChanged);
        QList<bool> onThisThread;
        lane.start([&, home = QThread::currentThread()](const JobLane::Job& job) {
            job.post([&, worked = QThread::currentThread() == home] { onThisThread << worked; });
            job.post([&, home] { onThisThread << (QThread::currentThread() == home); });
        });
        QVERIFY(lane.isBusy());
        QTRY_VERIFY(!lane.isBusy());
        QCOMPARE(onThisThread, QList<bool>({false, true}));
        QCOMPARE(busy.size(), 2);
    }

    void dropsTheAnswersOfASupersededJob()
    {
        std::latch posted(1);
        std::latch ended(1);
        QStringList answers;
        JobLane lane;
        lane.start([&](const JobLane::Job& job) {
            job.post([&] { answers << "early"; });
            posted.count_down();
            waitForStop(job.stop);
            job.post([&] { answers << "late"; });
            ended.count_down();
        });
        posted.wait();
        lane.start([&](const JobLane::Job& job) {
            ended.wait();
            job.post([&] { answers << "second"; });
        });
        QTRY_VERIFY(!lane.isBusy());
        QCOMPARE(answers, QStringList{"second"});
    }

    void cancelsWithoutWaitingAndWithoutAnError()
    {
        std::latch mayEnd(1);
        std::atomic<bool> sawStop = false;
        {
            JobLane lane;
            const QSignalSpy failures(&lane, &JobLane::failed);
            lane.start([&](const JobLane::Job& job) {
                mayEnd.wait();
                sawStop = job.stop.stop_requested();
                throw Cancelled{};
            });
            lane.cancel();
            const bool busy = lane.isBusy();
            mayEnd.count_down();
            QVERIFY(!busy);
            QTRY_VERIFY(sawStop);
            QCoreApplication::processEvents();
            QCOMPARE(failures.size(), 0);
        }
    }

    void reportsAnErrorAndGoesOn()
    {
        JobLane lane;
        const QSignalSpy failures(&lane, &JobLane::failed);
        lane.start([](const JobLane::Job&) { refuse("It broke."); });
        QTRY_VERIFY(!lane.isBusy());
        QCOMPARE(failures.size(), 1);
        QCOMPARE(failures[0][0].toString(), "It broke.");
    }

    void stopsAndJoinsItsJobsWhenDestroyed()
    {
        std::atomic<int> ended = 0;
        {
            JobLane lane;
            for (int i = 0; i < 3; ++i) {
                lane.start([&](const JobLane::Job& job) {
                    waitForStop(job.stop);
                    ++ended;
                });
            }
        }
        QCOMPARE(ended, 3);
    }
};

QTEST_GUILESS_MAIN(TestJobLane)
#include "tst_job_lane.moc"
