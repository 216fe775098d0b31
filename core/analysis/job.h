#pragma once

#include "core/base/worker_pool.h"

#include <algorithm>
#include <atomic>

namespace calibscope {

/// In values. The total grows if a job finds more to read.
struct Progress {
    std::atomic<uint64_t> done = 0;
    std::atomic<uint64_t> total = 0;

    double share() const
    {
        return total == 0 ? 0 : std::min(1.0, static_cast<double>(done) / static_cast<double>(total));
    }
};

/// How an analysis runs. None of it changes a result.
struct Job {
    WorkerPool& pool;
    std::stop_token stop;
    Progress* progress = nullptr;

    void expect(uint64_t values) const
    {
        if (progress)
            progress->total += values;
    }

    void count(uint64_t values) const
    {
        if (progress)
            progress->done += values;
    }
};

} // namespace calibscope
