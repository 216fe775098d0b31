#pragma once

#include "core/formats/side_data.h"
#include "core/project/analysis.h"

namespace calibscope::ui {

/// What jobs read. A job keeps a copy, so nothing changes or goes away under it.
struct Inputs {
    std::shared_ptr<const Source> source;
    std::shared_ptr<const Source> heldOut;
    std::shared_ptr<const SideData> side = std::make_shared<SideData>();
    MethodRegistry methods;
    std::shared_ptr<WorkerPool> pool = std::make_shared<WorkerPool>();

    Analysis analysis(const std::stop_token& stop) const
    {
        return {.source = *source,
                .methods = methods,
                .pool = *pool,
                .heldOut = heldOut.get(),
                .stop = stop,
                .diagnose = true};
    }
};

} // namespace calibscope::ui
