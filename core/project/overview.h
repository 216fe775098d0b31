// What the results of all layers say together.
#pragma once

#include "core/project/analysis.h"
#include "core/project/sensitivity.h"

namespace calibscope {

/// In display order. Layers that are not finished are left out.
using Results = std::vector<const LayerResult*>;

Results pointersTo(std::span<const LayerResult> results);

const LayerInfo& infoOf(const Dump& dump, const LayerResult& result);

/// The dump's own warnings, and those that its values gave rise to.
std::vector<Warning> warningsOf(const Source& source, const Results& results, const Source* heldOut = nullptr);

std::vector<Finding> findingsOf(const Dump& dump, const Results& results, const Sensitivity& sensitivity = {});

/// How a method fares over the network.
struct MethodScore {
    /// Closer than this, the estimates cannot tell two methods apart.
    static constexpr double tieDb = 0.1;

    std::string label;
    size_t served = 0;
    size_t best = 0; ///< Layers in which it alone has the highest SQNR.
    size_t tied = 0; ///< Layers in which it shares that with others.
    std::optional<double> medianSqnrDb;
    std::optional<double> worstSqnrDb;
};

std::vector<MethodScore> scoreMethods(std::span<const std::string> labels, const Results& results);

struct ScaleEntry {
    std::string layer;
    Scheme scheme;
    const Candidate* candidate; ///< Null for a layer that stays float.

    NumberType type() const { return candidate ? candidate->quantizer.grid.type : keptFloat; }
    bool isSymmetric() const;
};

/// What gets exported. It points into the results.
struct ScaleTable {
    std::vector<ScaleEntry> entries;
    std::vector<std::pair<std::string, Failure>> omitted;
};

ScaleTable scaleTableOf(const Dump& dump, const Results& results);

} // namespace calibscope
