#include "ui/jobs/job_lane.h"

#include "core/base/error.h"
#include "core/system/environment.h"
#include "ui/common/text.h"

namespace calibscope::ui {

JobLane::~JobLane()
{
    m_threads.clear();
}

void JobLane::start(std::function<void(const Job&)> work)
{
    if (!m_threads.empty())
        m_threads.back().request_stop();
    const uint64_t number = ++m_current;
    const auto thread = m_threads.emplace(m_threads.end());
    const auto onGuiThread = [this](auto step) {
        QMetaObject::invokeMethod(this, std::move(step), Qt::QueuedConnection);
    };
    const auto post = [this, number, onGuiThread](std::function<void()> step) {
        onGuiThread([this, number, step = std::move(step)] {
            if (number == m_current)
                step();
        });
    };
    *thread = std::jthread([=, this, work = std::move(work)](const std::stop_token& stop) mutable {
        lowerThreadPriority();
        try {
            work({stop, post});
        } catch (const Cancelled&) {
        } catch (const std::exception& error) {
            post([this, message = shown(error.what())] { emit failed(message); });
        }
        // What the job held is released here, so that joining it takes no time.
        work = nullptr;
        onGuiThread([this, number, thread] {
            m_threads.erase(thread);
            if (number == m_current)
                setBusy(false);
        });
    });
    setBusy(true);
}

void JobLane::cancel()
{
    ++m_current;
    if (!m_threads.empty())
        m_threads.back().request_stop();
    setBusy(false);
}

void JobLane::setBusy(bool busy)
{
    if (std::exchange(m_busy, busy) != busy)
        emit busyChanged();
}

} // namespace calibscope::ui
