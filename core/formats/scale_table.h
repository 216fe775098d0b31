#pragma once

#include "core/analysis/result.h"

namespace calibscope {

struct ScaleEntry {
    std::string layer;
    Scheme scheme;
    const Candidate* candidate; ///< Null for a layer that stays float.
    Factors factors;
    std::optional<WeightType> weights;
    std::span<const double> channelMeans;

    NumberType type() const { return candidate ? candidate->quantizer.grid.type : keptFloat; }
    bool isSymmetric() const { return candidate->schemeUnder(scheme).symmetric; }
};

/// What gets exported. It points into the results.
struct ScaleTable {
    std::vector<ScaleEntry> entries;
    Failures omitted;
    Placement placement = Placement::All;
    const Target* target = nullptr;
};

ScaleTable scaleTableOf(const Dump& dump, const Plan& plan, const Results& results);

} // namespace calibscope
