// The first stages: from a slice of a layer to its smoothing factors, and from it or a group to its Summary.
#pragma once

#include "core/analysis/activations.h"
#include "core/analysis/cache.h"
#include "core/analysis/job.h"
#include "core/summary/scan.h"

namespace calibscope {

/// Values that are summarized, and can be read again for as long as their reader lives.
struct OpenSlice {
    std::shared_ptr<const LayerValues> values;
    std::shared_ptr<const Summary> summary;
    std::shared_ptr<const Distribution> distribution;
    Selection selection;
    bool trailingFill = false;
    Factors factors;
    std::string smoothingFailure;

    const LayerInfo& info() const { return values->info(); }
    /// Adds the distribution, which costs more than a small layer's Summary.
    OpenSlice withDistribution() &&;
};

/// One dump during one job. It keeps files open until it ends. Thread-safe; all throws Error and Cancelled.
class SliceReader {
public:
    SliceReader(const Activations& activations, const Job& job);

    const Activations& activations() const { return m_activations; }
    const Job& job() const { return m_job; }

    /// `counts` says whether these values are part of the job's progress.
    OpenSlice open(const LayerSlice& slice, bool counts = false) const;
    OpenSlice open(const GroupSlice& group) const;
    /// Of the values before smoothing, in all channels. The layer has a kernel axis.
    std::shared_ptr<const ChannelProfile> profileOf(const LayerSlice& slice) const;
    Scan scanOf(const OpenSlice& slice) const { return {*slice.values, slice.selection, m_job.pool, m_job.stop}; }

private:
    std::shared_ptr<const LayerValues> valuesOf(const LayerSlice& slice) const;
    OpenSlice summarized(const LayerSlice& slice, const std::shared_ptr<const LayerValues>& values,
                         const Selection& selection, bool counts) const;
    Selection settledSelection(const LayerSlice& slice) const;
    FoundFactors factorsOf(const LayerSlice& slice) const;
    Summarized readStored(const LayerSlice& slice) const;
    Pooled pool(const GroupSlice& group) const;

    const Activations& m_activations;
    Job m_job;
    std::unique_ptr<OpenStore> m_files;
};

} // namespace calibscope
