// The second pass, for what cannot be collected before the layer's range is known. Methods say what they need,
// and one pass in flat memory fills it all.
#pragma once

#include "core/summary/linear_bins.h"
#include "core/summary/scale_groups.h"
#include "core/summary/scan.h"

#include <map>

namespace calibscope {

struct SurveyRequest {
    std::set<LinearBins> histograms;
    std::set<uint64_t> ranks; ///< Positions among the finite values in ascending order, from 0.
    std::optional<ScaleGroups> groups;

    bool isEmpty() const { return histograms.empty() && ranks.empty() && !groups; }
    void add(SurveyRequest other);
};

struct Survey {
    std::map<LinearBins, LinearHistogram> histograms;
    std::map<uint64_t, float> valueAtRank;
    std::vector<Range> groupRanges; ///< Zero to zero for a group without finite values.
};

/// `summary` must come from the same scan. Reads nothing if nothing is asked.
Survey runSurvey(const Scan& scan, const Summary& summary, const SurveyRequest& request);

} // namespace calibscope
