#include "core/base/worker_pool.h"

#include "core/base/error.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <utility>

namespace calibscope {
namespace {

/// The outermost task that this thread is working for.
thread_local const void* currentRoot = nullptr;

} // namespace

struct WorkerPool::Task {
    const std::function<void()>& work;
    const void* root;
    int running = 0;
    std::exception_ptr error;
};

WorkerPool::WorkerPool(unsigned threads)
{
    const unsigned total = threads > 0 ? threads : std::thread::hardware_concurrency();
    for (unsigned i = 1; i < total; ++i)
        m_threads.emplace_back([this](const std::stop_token& stop) { serve(stop); });
}

void WorkerPool::share(const std::function<void()>& work)
{
    Task task{work, currentRoot ? currentRoot : &task};
    std::unique_lock lock(m_mutex);
    m_open.push_back(&task);
    m_changed.notify_all();
    run(task, lock);
    while (task.running > 0) {
        // While it waits, the outermost caller helps with the work that its own task has spawned.
        const auto nested = std::ranges::find(m_open, &task, &Task::root);
        if (nested != m_open.end())
            run(**nested, lock);
        else
            m_changed.wait(lock);
    }
    if (task.error)
        std::rethrow_exception(task.error);
}

void WorkerPool::forEach(size_t count, const std::stop_token& stop, const std::function<void(size_t)>& work)
{
    std::atomic<size_t> next = 0;
    std::mutex failing;
    size_t firstFailed = count;
    std::exception_ptr error;
    const auto takeItems = [&] {
        for (size_t item = next++; item < count; item = next++) {
            try {
                if (stop.stop_requested())
                    throw Cancelled{};
                work(item);
            } catch (...) {
                next = count;
                const std::lock_guard lock(failing);
                error = item < firstFailed ? std::current_exception() : error;
                firstFailed = std::min(firstFailed, item);
            }
        }
    };
    count > 1 ? share(takeItems) : takeItems();
    if (error)
        std::rethrow_exception(error);
}

void WorkerPool::serve(const std::stop_token& stop)
{
    std::unique_lock lock(m_mutex);
    while (m_changed.wait(lock, stop, [this] { return !m_open.empty(); }))
        run(*m_open.front(), lock);
}

void WorkerPool::run(Task& task, std::unique_lock<std::mutex>& lock)
{
    ++task.running;
    lock.unlock();
    const void* outerRoot = std::exchange(currentRoot, task.root);
    std::exception_ptr error;
    try {
        task.work();
    } catch (...) {
        error = std::current_exception();
    }
    currentRoot = outerRoot;
    lock.lock();
    if (!task.error)
        task.error = std::exchange(error, nullptr);
    std::erase(m_open, &task);
    --task.running;
    m_changed.notify_all();
}

} // namespace calibscope
