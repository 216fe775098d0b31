#include "core/base/numbers.h"
#include "core/findings/diagnosis.h"

#include <fmt/core.h>

namespace calibscope {

void findDeadLayer(const LayerFacts& layer, Observations& found)
{
    const Summary& summary = layer.summary;
    if (summary.count > summary.zeros || summary.count + summary.nan + summary.inf == 0)
        return;
    const bool zeros = summary.count > 0;
    const uint64_t count = zeros ? summary.count : summary.nan + summary.inf;
    found.push_back(
        {.severity = Severity::Serious,
         .weight = static_cast<double>(count),
         .seen = fmt::format("All {} values are {}", formatCount(count), zeros ? "zero" : "NaN or infinite"),
         .advice = zeros ? "no scale can be calibrated, so add inputs that reach this layer or keep it float"
                         : "no scale can be calibrated, so find where the float model overflows",
         .remedy = {.title = "Keep float", .type = keptFloat},
         .cause = zeros ? "zeros" : "non-finite"});
}

} // namespace calibscope
