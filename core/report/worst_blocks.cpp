#include "core/report/worst_blocks.h"

#include "core/findings/trace.h"
#include "core/report/presentation.h"

#include <fmt/core.h>

#include <algorithm>

namespace calibscope {
namespace {

/// The worst is the least.
std::pair<double, double> rankOf(const std::optional<Prediction>& predicted, const Metrics& metrics)
{
    return {-predicted.value_or(Prediction{}).squared(),
            metrics.mse() > 0 ? metrics.signal / metrics.mse() : HUGE_VAL};
}

std::pair<double, double> rankOf(const LayerResult& result)
{
    return rankOf(result.chosen()->addedError(), result.chosen()->metrics);
}

} // namespace

std::vector<BlockFigures> worstBlocksOf(const ShortNames& names, std::span<const SharedResult> results,
                                        size_t most)
{
    std::vector<BlockFigures> blocks;
    std::unordered_map<std::string_view, size_t> places;
    for (const SharedResult& result : results) {
        const Candidate* chosen = result->chosen();
        if (!chosen || !chosen->isExportable() || !chosen->scaleFrom.empty())
            continue;
        const std::string_view name = names.topBlockOf(result->layer());
        const size_t place = name.empty() ? blocks.size() : places.try_emplace(name, blocks.size()).first->second;
        if (place == blocks.size())
            blocks.push_back(
                {name.empty() ? names.of(result->layer()) : name, name.empty(), result.get(), &chosen->metrics});
        BlockFigures& block = blocks[place];
        if (rankOf(*result) < rankOf(*block.worst))
            block.worst = result.get();
        if (rankOf({}, chosen->metrics) < rankOf({}, *block.lowestSqnr))
            block.lowestSqnr = &chosen->metrics;
        if (const auto added = chosen->addedError())
            (block.predicted ? *block.predicted : block.predicted.emplace()).add(*added);
    }
    const auto end = blocks.begin() + static_cast<ptrdiff_t>(std::min(most, blocks.size()));
    std::ranges::partial_sort(blocks, end, {}, [](const BlockFigures& block) {
        return std::pair(rankOf(block.predicted, *block.lowestSqnr), block.name);
    });
    blocks.erase(end, blocks.end());
    return blocks;
}

const Finding* causeOf(const BlockFigures& block, const ShortNames& names, const Overview& overview)
{
    const auto fitOf = [&](const Finding& finding) {
        int fit = 0;
        // A trace is of another model than the plan's.
        if (isFromTrace(finding.worst()))
            return fit;
        for (const Sighting& sighting : finding.sightings) {
            if (sighting.observation.severity == Severity::Hint || !finding.isAmongWorst(sighting))
                continue;
            const bool isCause = sighting.observation.code != "harmful_layers";
            // It is outliers that erase the other channels.
            const bool isOutlier = sighting.observation.code.starts_with("outlier_");
            if (sighting.layer == block.worst->layer())
                fit = std::max(fit, isOutlier ? 4 : isCause ? 3 : 1);
            else if (names.topBlockOf(sighting.layer) == block.name)
                fit = std::max(fit, isCause ? 2 : 1);
        }
        return fit;
    };
    const auto best = std::ranges::max_element(overview.findings, {}, fitOf);
    return best != overview.findings.end() && fitOf(*best) > 0 ? &*best : nullptr;
}

std::string worstBlockText(const BlockFigures& block)
{
    if (!block.predicted)
        return fmt::format("Lowest SQNR: {}, with {} dB", block.name, sqnrText(block.lowestSqnr->sqnrDb()));
    return fmt::format("Worst {}: {}, with {}{} output error", block.isLayer ? "layer" : "block", block.name,
                       block.predicted->coarse ? "≈" : "", errorText(block.predicted->error()));
}

} // namespace calibscope
