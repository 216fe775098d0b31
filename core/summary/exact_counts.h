// The second pass, for what cannot be collected before the layer's range is known. Methods say what they need,
// and one pass in flat memory fills it all.
#pragma once

#include "core/summary/linear_bins.h"
#include "core/summary/regions.h"
#include "core/summary/scan.h"

#include <map>

namespace calibscope {

struct ExactCountRequest {
    std::set<LinearBins> histograms;
    std::set<uint64_t> ranks; ///< Positions among the finite values in ascending order, from 0.
    std::optional<Regions> regions;

    bool isEmpty() const { return histograms.empty() && ranks.empty() && !regions; }
    void add(ExactCountRequest other);
};

struct ExactCounts {
    std::map<LinearBins, LinearHistogram> histograms;
    std::map<uint64_t, float> valueAtRank;
    std::vector<Range> regionRanges; ///< Zero to zero for a region without finite values.
};

/// `summary` must come from the same scan. Reads nothing if nothing is asked.
ExactCounts countExactly(const Scan& scan, const Summary& summary, const ExactCountRequest& request);

} // namespace calibscope
