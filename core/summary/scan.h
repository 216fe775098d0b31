// One pass over a layer, on as many threads as are idle.
#pragma once

#include "core/base/worker_pool.h"
#include "core/summary/selection.h"
#include "core/summary/summary.h"

#include <atomic>
#include <memory>

namespace calibscope {

/// What to read, and with which threads.
struct Scan {
    const LayerValues& values;
    const Selection& selection;
    WorkerPool& pool;
    std::stop_token stop;
    std::atomic<uint64_t>* valuesRead = nullptr;
};

/// One thread's share of a pass.
class SlabConsumer {
public:
    virtual ~SlabConsumer() = default;

    virtual void add(const Slab& slab) = 0;
    /// Adds its share to the common result. Consumers finish one at a time.
    virtual void finish() = 0;
};

/// Throws Error if the layer cannot be read, and Cancelled soon after a stop is requested.
void runPass(const Scan& scan, const std::function<std::unique_ptr<SlabConsumer>()>& makeConsumer);

Summary summarize(const Scan& scan);

} // namespace calibscope
