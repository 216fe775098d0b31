#pragma once

#include "core/analysis/model_error.h"

namespace calibscope {

struct ScaleEntry {
    std::string layer;
    Scheme scheme;
    const Candidate* candidate; ///< Null for a layer that stays float.
    Factors factors;
    std::optional<WeightType> weights;
    std::span<const double> channelMeans;
    std::string_view cachedBy;

    NumberType type() const { return candidate ? candidate->quantizer.grid.type : keptFloat; }
    bool isSymmetric() const { return candidate->schemeUnder(scheme).symmetric; }
};

/// A point of the planner, with the names of the layers that it moves.
struct NamedPoint {
    double share = 0;
    double error = 0;
    LayerNames layers;
};

struct PlannerRecord {
    NamedPoint chosen;
    std::vector<NamedPoint> curve;
};

/// What gets exported. It points into the results and the dump.
struct ScaleTable {
    std::vector<ScaleEntry> entries;
    Failures omitted;
    Placement placement = Placement::All;
    const Target* target = nullptr;
    std::optional<ModelError> predicted;
    std::optional<PlannerRecord> planner; ///< If a budget was given.
};

ScaleTable scaleTableOf(const Dump& dump, const Plan& plan, const Results& results);

} // namespace calibscope
