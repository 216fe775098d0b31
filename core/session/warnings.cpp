#include "core/session/warnings.h"

#include "core/base/text.h"
#include "core/session/overview.h"
#include "core/session/recipe_warnings.h"
#include "core/summary/masks.h"
#include "core/tensors/importance_pairing.h"

#include <fmt/core.h>

namespace calibscope {
namespace {

class Collector {
public:
    using Test = std::function<bool(const LayerResult&, const LayerInfo&)>;

    Collector(const Session& session, const Results& results) : m_session(session), m_results(results) {}

    /// One warning that names the layers to which it applies. Null if there are none.
    Warning* warn(const char* code, const Test& applies, std::string_view before, std::string_view after)
    {
        Warning warning{code};
        for (const SharedResult& result : m_results) {
            const LayerInfo& info = m_session.dump().infoOf(result->layer());
            if (result->failure || !applies(*result, info))
                continue;
            m_first = warning.layers.empty() ? result.get() : m_first;
            warning.layers.push_back(info.name);
        }
        warning.message = fmt::format("{}{}{}", before, listOfNames(warning.layers), after);
        return warning.layers.empty() ? nullptr : &warnings.emplace_back(std::move(warning));
    }

    /// Of the last warning.
    const LayerResult& firstResult() const { return *m_first; }

    std::vector<Warning> warnings;

private:
    const Session& m_session;
    const Results& m_results;
    const LayerResult* m_first = nullptr;
};

void warnOfValues(const Session& session, Collector& collector)
{
    collector.warn(
        "mask_values", [](const LayerResult& result, const LayerInfo&) { return result.statistics.masked > 0; },
        "There are attention masks (-10000 or below) in ", ". They are counted as values and dominate the range.");
    collector.warn(
        "masks_uncertain",
        [](const LayerResult& result, const LayerInfo&) {
            return result.request.slice.selection.ignoreMasks && result.statistics.min <= greatestMask;
        },
        "Values as low as a mask remain in ",
        ". They cannot be distinguished from activations, so they are counted.");
    collector.warn(
        "non_finite",
        [](const LayerResult& result, const LayerInfo&) {
            return result.statistics.nan + result.statistics.inf > 0;
        },
        "There is NaN or infinity in ", ". Those values are left out.");
    if (Warning *fill = collector.warn(
            "trailing_fill", [](const LayerResult& result, const LayerInfo&) { return result.trailingFill; },
            "The last rows of ", " hold only the fill value, as if never written. They are counted.")) {
        fill->otherReading = session.dump().options;
        fill->otherReading->dropTrailingFill = true;
    }
    collector.warn(
        "no_samples",
        [](const LayerResult& result, const LayerInfo& info) {
            return !result.request.slice.selection.excludedSamples.empty() && !info.axes[AxisRole::Sample];
        },
        "There is no sample axis in ", ", so no sample is excluded there.");
}

void warnOfTies(const Session& session, Collector& collector)
{
    const Graph& graph = session.graph();
    // A capture for compute placement leaves out the layers that stay float, and no tie to those holds.
    const bool needsOwners = session.plan().placement == Placement::All || !session.dump().kernelRecords.roles;
    collector.warn(
        "owner_missing",
        [&](const LayerResult&, const LayerInfo& info) {
            return needsOwners && !info.scaleFrom.empty() && !graph.find(info.scaleFrom);
        },
        "The deployed graph gives ",
        " the scale of a layer that is not in the dump, so its own will not take effect.");
    collector.warn(
        "tie_cycle",
        [&](const LayerResult& result, const LayerInfo&) { return graph.hasCircularTies(result.layer()); },
        "The attributes scale_from and fused_into of ", " form a cycle, so each layer gets a scale of its own.");
}

void warnOfChoices(const Session& session, Collector& collector)
{
    collector.warn(
        "import_overrules_scheme",
        [](const LayerResult& result, const LayerInfo&) {
            const Candidate* chosen = result.chosen();
            const ScaleUnit& unit = result.unit();
            return chosen && chosen->imported && chosen->hasNumbers() &&
                   (chosen->quantizer.grid.type != unit.scheme.type || unit.scheme.powerOfTwo || unit.isGroup() ||
                    chosen->dynamic.has_value() != unit.scheme.isDynamic());
        },
        "The imported scales of ", " are used unchanged: the scheme and groups do not apply to them.");

    collector.warn(
        "static_blocks",
        [](const LayerResult& result, const LayerInfo& info) {
            const Granularity& granularity = result.unit().scheme.granularity;
            const auto axis = granularity.axis ? resolveAxis(*granularity.axis, info.shape) : std::nullopt;
            const auto isCut = [&](AxisRole role) {
                return info.axes[role] && (!granularity.block.empty() || axis == info.axes[role]);
            };
            return result.request.isQuantized() &&
                   (granularity.block.empty() ? isCut(AxisRole::Token)
                                              : isCut(AxisRole::Sample) || isCut(AxisRole::Token));
        },
        "The static scales of ",
        " are tied to the samples and positions of this dump. That suits weights, but on activations their SQNR "
        "will not hold for new inputs. Use run-time scales there: per token, mxfp8, mxfp4 or nvfp4.");

    // Widening a harmful layer is what the measurement is for, so that needs no warning.
    const auto isOutdated = [&](const LayerResult& result, const LayerInfo&) {
        const auto harm = harmOf(session, result.layer(), &result);
        return harm && harm->outdated && result.exportedScheme().type.bits < 16;
    };
    if (Warning* outdated =
            collector.warn("sensitivity_outdated", isOutdated, "The sensitivity of ", " is outdated")) {
        const LayerResult& first = collector.firstResult();
        outdated->message += fmt::format(": {} {}. Use that scheme, or measure again.",
                                         outdated->layers.size() == 1 ? "it" : outdated->layers[0],
                                         whyOutdated(*harmOf(session, first.layer(), &first), first));
    }
}

void warnOfImportance(const Session& session, Collector& collector)
{
    const Dump& dump = session.dump();
    collector.warn(
        importanceUnusableCode,
        [](const LayerResult& result, const LayerInfo&) { return result.statistics.importance.invalid > 0; },
        "The importance of ", " cannot be used: some of it is negative, not finite or unreadable.");
    collector.warn(
        "importance_partial",
        [](const LayerResult& result, const LayerInfo&) {
            const Statistics& statistics = result.statistics;
            return statistics.importance.isUsable() && statistics.importance.covered < statistics.count;
        },
        "Only some batches of ", " have importance. The predicted error is extrapolated from those.");
    collector.warn(
        "prediction_partial",
        [&](const LayerResult& result, const LayerInfo&) {
            const Candidate* chosen = result.chosen();
            return (dump.hasImportance || dump.hasMeanImportance) && chosen && chosen->hasNumbers() &&
                   chosen->scaleFrom.empty() && !chosen->metrics.predicted;
        },
        "The model's predicted error leaves out ", ", for which the dump has no importance.");
    collector.warn(
        "importance_missing",
        [&](const LayerResult& result, const LayerInfo&) {
            return !dump.hasImportance && result.chosen() && methodId(result.chosen()->label) == outputMseId;
        },
        fmt::format("{} has no per-value importance, so output-mse falls back to mse in ", dump.title()),
        ". Capture it with --importance.");
}

/// An import brings scales and factors, and the rest of the recipe is the plan's.
bool departsFromImport(const LayerResult& result, const LayerInfo&)
{
    const Candidate* chosen = result.chosen();
    if (!chosen || !chosen->imported)
        return false;
    const RecipeChange& stated = chosen->statedRecipe;
    return (stated.weights && stated.weights != result.weights) ||
           (stated.biasCorrection.value_or(false) && result.channelMeans.empty());
}

void warnOfRecipe(const Session& session, Collector& collector)
{
    std::ranges::move(recipeWarnings(session), std::back_inserter(collector.warnings));
    const auto isUnusable = [](const LayerResult& result, const LayerInfo&) {
        return !result.smoothingFailure.empty();
    };
    if (Warning* unusable = collector.warn("weights_unusable", isUnusable, "The weights of ",
                                           " cannot be used, so there is no smoothing there. "))
        unusable->message += collector.firstResult().smoothingFailure;
    collector.warn("import_recipe_differs", departsFromImport,
                   "The imported file has a choice of weights or bias correction for ",
                   " that is not applied. Choose the target and the recipe that it was made with.");
}

void warnOfHeldOut(const Activations& heldOut, Collector& collector)
{
    for (const Warning& warning : heldOut.dump().warnings) {
        // Another reading would apply to both dumps, so that is offered for the first alone.
        if (!warning.otherReading)
            collector.warnings.push_back({warning.code, warning.layers, "Held-out data: " + warning.message});
    }
    collector.warn(
        "held_out_missing",
        [&](const LayerResult&, const LayerInfo& info) { return !heldOut.graph().find(info.name); },
        heldOut.dump().title() + " lacks ", ".");
    if (Warning *failed = collector.warn(
            "held_out_failed",
            [](const LayerResult& result, const LayerInfo&) { return !result.heldOutFailure.empty(); },
            "The held-out data cannot be used for ", ". "))
        failed->message += collector.firstResult().heldOutFailure;
}

} // namespace

std::vector<Warning> warningsOf(const Session& session, const Results& results)
{
    Collector collector(session, results);
    collector.warnings = session.dump().warnings;
    warnOfValues(session, collector);
    warnOfTies(session, collector);
    warnOfChoices(session, collector);
    warnOfImportance(session, collector);
    warnOfRecipe(session, collector);
    if (session.heldOut())
        warnOfHeldOut(*session.heldOut(), collector);
    std::ranges::move(session.openingWarnings(), std::back_inserter(collector.warnings));
    return std::move(collector.warnings);
}

} // namespace calibscope
