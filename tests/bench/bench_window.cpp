// Times the real window on a dump, and prints a name and milliseconds on each line.
// usage: bench_window DUMP
#include "tests/support/user.h"
#include "ui/models/layer_model.h"
#include "ui/views/graph_view.h"

#include <QElapsedTimer>
#include <QTabWidget>
#include <QTreeView>
#include <fmt/core.h>

#include <algorithm>

using namespace calibscope;
using test::User;

namespace {

constexpr int frames = 40;

/// Runs the event loop until `isDone`, and then until what is pending is painted.
void runUntil(const std::function<bool()>& isDone)
{
    while (!isDone())
        QApplication::processEvents(QEventLoop::WaitForMoreEvents);
    // One round replots, and the next shows the result.
    QApplication::processEvents();
    QApplication::processEvents();
}

double millisecondsOf(
    const std::function<void()>& step, const std::function<bool()>& isDone = [] { return true; })
{
    QElapsedTimer clock;
    clock.start();
    step();
    runUntil(isDone);
    return static_cast<double>(clock.nsecsElapsed()) / 1e6;
}

void report(std::string_view name, double milliseconds)
{
    fmt::print("{}\t{:.2f}\n", name, milliseconds);
}

void reportNinthDecile(std::string_view name, const std::function<double(int)>& timeFrame)
{
    std::vector<double> times(frames);
    for (int frame = 0; double& time : times)
        time = timeFrame(frame++);
    std::ranges::sort(times);
    report(name, times[frames * 9 / 10 - 1]);
}

/// The longest that a timer of one millisecond had to wait.
class StallMeter {
public:
    StallMeter()
    {
        m_timer.setTimerType(Qt::PreciseTimer);
        m_timer.callOnTimeout([this] { m_longest = std::max(m_longest, m_clock.restart()); });
        m_timer.start(1);
        m_clock.start();
    }

    double longest() const { return static_cast<double>(std::max(m_longest, m_clock.elapsed())); }

private:
    QTimer m_timer;
    QElapsedTimer m_clock;
    qint64 m_longest = 0;
};

void timeScans(const User& user, const Path& dump)
{
    ui::Document& document = user.document();
    const auto isSettled = [&] { return document.calibration().isSettled(); };
    {
        const StallMeter stalls;
        const double first = millisecondsOf([&] { user.bench().opener.open({dump}); },
                                            [&] { return document.focus().distribution() != nullptr; });
        report("First histogram", first);
        report("All layers", first + millisecondsOf([] {}, isSettled));
        report("Longest stall meanwhile", stalls.longest());
    }
    user.find<QTreeView>("Layers")->sortByColumn(ui::LayerModel::Sqnr, Qt::AscendingOrder);
    user.window().findChild<QTabWidget*>()->setCurrentIndex(3);
    user.settle();
    {
        const StallMeter stalls;
        millisecondsOf([&] { document.setExcluded(0, true); }, isSettled);
        report("Longest stall in a second scan, sorted by SQNR, network view", stalls.longest());
    }
    user.window().findChild<QTabWidget*>()->setCurrentIndex(0);
    document.setExcluded(1, true);
    QTest::qWait(40);
    // The pool is held by the window, and by each job until its threads have stopped.
    report("Cancel, until the workers have stopped",
           millisecondsOf([&] { document.cancel(); }, [&] { return document.pool().use_count() == 1; }));
    document.resume();
    user.settle();
}

void timeFrames(const User& user)
{
    ui::Focus& focus = user.document().focus();
    reportNinthDecile("Layer switch", [&](int frame) {
        return millisecondsOf([&] { focus.setLayer(static_cast<LayerId>(frame + 1)); },
                              [&] { return focus.detail() != nullptr; });
    });
    auto* plot = user.find<ui::Canvas>("Histogram");
    const QPoint line = user.pointAt("Histogram", focus.chosen()->range.max);
    QTest::mousePress(plot, Qt::LeftButton, {}, line);
    reportNinthDecile("A frame of dragging", [&](int frame) {
        return millisecondsOf([&] { test::moveMouse(plot, line - QPoint(5 * frame + 5, 0), Qt::LeftButton, {}); });
    });
    report("Letting go",
           millisecondsOf([&] { QTest::mouseRelease(plot, Qt::LeftButton, {}, line - QPoint(5 * frames, 0)); }));
    user.settle();
    reportNinthDecile("A frame of zooming", [&](int frame) {
        return millisecondsOf([&] { plot->zoomBy(frame < frames / 2 ? 1.1 : 1 / 1.1); });
    });
}

void timeGraph(const User& user)
{
    user.choose("View/Graph");
    user.settle();
    const auto* view = user.window().findChild<ui::GraphView*>();
    const size_t layers = user.document().calibration().layerCount();
    const StallMeter stalls;
    reportNinthDecile("A jump to another part of the graph", [&](int frame) {
        const auto layer = static_cast<LayerId>(layers * static_cast<size_t>(frame) / frames);
        return millisecondsOf([&] { user.document().focus().setLayer(layer); }, [&] { return !view->isBusy(); });
    });
    reportNinthDecile("A frame of zooming the graph", [&](int frame) {
        return millisecondsOf([&] { view->mainFigure()->zoomBy(frame < frames / 2 ? 1 / 1.05 : 1.05); });
    });
    report("Longest stall in the graph", stalls.longest());
}

} // namespace

int main(int argc, char** argv)
{
    const QApplication application(argc, argv);
    try {
        const User user;
        timeScans(user, QApplication::arguments().value(1).toStdString());
        timeFrames(user);
        if (!user.document().dump().operators.empty())
            timeGraph(user);
        return 0;
    } catch (const std::exception& error) {
        std::fputs(error.what(), stderr);
        return 1;
    }
}
