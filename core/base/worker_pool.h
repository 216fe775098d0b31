#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace calibscope {

/// Threads that lend a hand to whoever asks.
///
/// Work nests: a loop over layers keeps every thread busy with a layer of its own, and as threads run out of
/// layers they join the loops over the pieces of the last ones. So many small layers need no merging, and one
/// giant layer still gets every core.
class WorkerPool {
public:
    /// `threads` counts the caller of `share`; 0 means one for each core.
    explicit WorkerPool(unsigned threads = 0);

    /// Runs `work` on this thread and on every thread that is idle before the first run ends, and waits for all.
    /// `work` should take items from a shared counter until none is left. The first exception is rethrown.
    void share(const std::function<void()>& work);

    /// Shares out the items from 0 to `count`. Throws Cancelled if it is stopped. If items throw, the exception is
    /// that of the first of them, whatever the threads did.
    void forEach(size_t count, const std::stop_token& stop, const std::function<void(size_t)>& work);

private:
    struct Task;

    void serve(const std::stop_token& stop);
    void run(Task& task, std::unique_lock<std::mutex>& lock);

    std::mutex m_mutex;
    std::condition_variable_any m_changed;
    std::vector<Task*> m_open; ///< Oldest first.
    std::vector<std::jthread> m_threads;
};

} // namespace calibscope
