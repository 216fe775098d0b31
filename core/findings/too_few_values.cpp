#include "core/base/numbers.h"
#include "core/findings/diagnosis.h"

#include <fmt/core.h>

#include <cmath>

namespace calibscope {
namespace {

/// A percentile needs a value to cut off, and KL one for each bin. Any range needs a few hundred to be trusted.
double valuesNeeded(std::string_view id, const Options& options)
{
    if (options.has("percentile") && id.starts_with("percentile") && options.number("percentile") < 100)
        return std::round(100 / (100 - options.number("percentile")));
    return id.starts_with("kl") ? 2048 : 256;
}

} // namespace

void findTooFewValues(const LayerFacts& layer, Observations& found)
{
    if (!layer.chosen || !layer.options || layer.chosen->regions || !layer.chosen->hasRange())
        return;
    const std::string_view id = methodId(layer.chosen->label);
    const double needed = valuesNeeded(id, *layer.options);
    const auto count = static_cast<double>(layer.summary.count);
    if (count >= needed)
        return;
    const bool isMinmax = id.starts_with("minmax");
    found.push_back(
        {.severity = Severity::Hint,
         .weight = needed / count,
         .seen = fmt::format("{} needs about {} values but has only {}", layer.chosen->label,
                             formatCount(static_cast<uint64_t>(std::min(needed, 1e18))), layer.summary.count),
         .advice = isMinmax ? "capture more samples" : "capture more samples, or use minmax",
         .remedy = isMinmax ? Remedy{} : Remedy{.title = "Use minmax", .method = "minmax"}});
}

} // namespace calibscope
