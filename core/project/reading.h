#pragma once

#include "core/project/source.h"
#include "core/summary/scan.h"

namespace calibscope {

/// One source during one job. It keeps files open until it ends. Thread-safe; all throws Error.
class Reading {
public:
    Reading(const Source& source, WorkerPool& pool, std::stop_token stop);

    std::unique_ptr<LayerValues> open(const View& view);
    Scan scanOf(const LayerValues& blocks, const Selection& selection) const;

    /// `blocks` comes from `open`, for the same view.
    Summarized summarize(const LayerValues& blocks, const View& view, std::atomic<uint64_t>* valuesRead = nullptr);

private:
    Summarized readStored(const View& view) const;

    const Source& m_source;
    WorkerPool& m_pool;
    std::stop_token m_stop;
    std::unique_ptr<OpenStore> m_files;
    std::vector<std::mutex> m_summarizing; ///< Of each layer, so that two who want it do not both read it.
};

} // namespace calibscope
