#pragma once

#include <QObject>

#include <functional>
#include <list>
#include <thread>

namespace calibscope::ui {

/// Runs one kind of work off the GUI thread. Starting a job supersedes the one before: that is told to stop, is
/// not waited for, and whatever it still sends is dropped.
class JobLane : public QObject {
    Q_OBJECT

public:
    struct Job {
        std::stop_token stop;
        /// Runs the function on the GUI thread, unless the job has been superseded by then.
        std::function<void(std::function<void()>)> post;
    };

    using QObject::QObject;
    /// Stops the jobs and waits for them.
    ~JobLane() override;

    /// `work` must own all that it reads.
    void start(std::function<void(const Job&)> work);
    void cancel();
    bool isBusy() const { return m_busy; }

signals:
    void busyChanged();
    void failed(const QString& message);

private:
    void setBusy(bool busy);

    std::list<std::jthread> m_threads;
    uint64_t m_current = 0;
    bool m_busy = false;
};

} // namespace calibscope::ui
