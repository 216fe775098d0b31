// What the results of all layers say together, for the window, the command line and the report alike.
#pragma once

#include "core/analysis/method_scores.h"
#include "core/session/session.h"

namespace calibscope {

struct Overview {
    std::vector<Finding> findings;
    /// The severity of each layer's worst finding, or Hint without one. Empty without results.
    Indexed<LayerId, Severity> marks;
    std::vector<Warning> warnings;
    std::vector<MethodScore> scores;
    Failures failures; ///< The layers that could not be read.
    uint64_t values = 0;
    std::optional<ModelError> predicted;
};

/// With no results, it has the warnings that are known before any value is read.
Overview overviewOf(const Session& session, const Results& results);

/// A layer's entry in the sensitivity file.
struct QuotedHarm : Harm {
    bool outdated = false; ///< The layer's scheme or smoothing has changed since it was measured.
    bool schemeChanged = false;
};

/// Without a result, the layer's scheme is taken from the plan.
std::optional<QuotedHarm> harmOf(const Session& session, LayerId layer, const LayerResult* result);
/// "was measured as int8 symmetric and is now int4 symmetric".
std::string whyOutdated(const QuotedHarm& harm, const LayerResult& result);

} // namespace calibscope
