#include "core/project/overview.h"

#include "core/base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace calibscope {
namespace {

/// Infinite where there is no error.
std::optional<double> rankingSqnr(const Candidate* candidate)
{
    if (!candidate || !candidate->hasNumbers() || candidate->metrics.signal == 0)
        return std::nullopt;
    return candidate->metrics.sqnrDb().value_or(HUGE_VAL);
}

} // namespace

Results pointersTo(std::span<const LayerResult> results)
{
    Results pointers;
    for (const LayerResult& result : results)
        pointers.push_back(&result);
    return pointers;
}

const LayerInfo& infoOf(const Dump& dump, const LayerResult& result)
{
    return dump.layers[result.request.view.layer].info;
}

std::vector<Warning> warningsOf(const Source& source, const Results& results, const Source* heldOut)
{
    const Dump& dump = source.dump();
    std::vector<Warning> warnings = dump.warnings;
    const auto warn = [&](const char* code, auto applies, std::string_view before, std::string_view after) {
        Warning warning{code};
        for (const LayerResult* result : results) {
            if (!result->failure && applies(*result))
                warning.layers.push_back(infoOf(dump, *result).name);
        }
        warning.message = fmt::format("{}{}{}", before, listOfNames(warning.layers), after);
        return warning.layers.empty() ? nullptr : &warnings.emplace_back(std::move(warning));
    };
    warn(
        "mask_values", [](const LayerResult& result) { return result.statistics.masked > 0; },
        "There are attention masks (-65504, or -1e9 and below) in ",
        ". They count as values and swamp the range.");
    warn(
        "non_finite", [](const LayerResult& result) { return result.statistics.nan + result.statistics.inf > 0; },
        "There is NaN or infinity in ", ". Those values are left out.");
    if (Warning* fill = warn(
            "trailing_fill", [](const LayerResult& result) { return result.trailingFill; }, "The last rows of ",
            " hold only the fill value, as if never written. They are counted.")) {
        fill->otherReading = dump.options;
        fill->otherReading->dropTrailingFill = true;
    }
    warn(
        "no_samples",
        [&](const LayerResult& result) {
            return !result.request.view.selection.excludedSamples.empty() &&
                   !infoOf(dump, result).axes[AxisRole::Sample];
        },
        "No samples can be told apart in ", ", so none is excluded there.");
    warn(
        "owner_missing",
        [&](const LayerResult& result) {
            const std::string& owner = infoOf(dump, result).scaleFrom;
            return !owner.empty() && !source.findLayer(owner);
        },
        "The deployed graph gives ", " the scale of a layer that is not here, so its own will not take effect.");
    const auto usesImport = [](const LayerResult& result) {
        return result.chosen() && result.chosen()->imported && result.chosen()->hasNumbers();
    };
    warn(
        "import_overrules_scheme",
        [&](const LayerResult& result) {
            return usesImport(result) && (result.chosen()->quantizer.grid.type != result.request.scheme.type ||
                                          result.request.scheme.powerOfTwo || !result.request.group.empty());
        },
        "The imported scales of ", " stay as the file has them, whatever the scheme or a group asks.");
    if (!heldOut)
        return warnings;
    for (const Warning& warning : heldOut->dump().warnings) {
        // Another reading would apply to both dumps, so that is offered for the first alone.
        if (!warning.otherReading)
            warnings.push_back({warning.code, warning.layers, "Held-out data: " + warning.message});
    }
    warn(
        "held_out_missing",
        [&](const LayerResult& result) { return !heldOut->findLayer(infoOf(dump, result).name); },
        heldOut->dump().title() + " lacks ", ".");
    const auto unusable = [](const LayerResult& result) { return !result.heldOutFailure.empty(); };
    if (Warning* failed = warn("held_out_failed", unusable, "The held-out data cannot be used for ", ". ")) {
        failed->message += (*std::ranges::find_if(results, [&](const LayerResult* result) {
                               return unusable(*result);
                           }))->heldOutFailure;
    }
    return warnings;
}

std::vector<Finding> findingsOf(const Dump& dump, const Results& results, const Sensitivity& sensitivity)
{
    std::vector<Sighting> sightings;
    std::vector<MeasuredLayer> measured;
    for (const LayerResult* result : results) {
        for (const Observation& observation : result->observations)
            sightings.push_back({result->request.view.layer, infoOf(dump, *result).name, observation});
        if (const auto harm = sensitivity.find(infoOf(dump, *result).name);
            harm != sensitivity.end() && !result->request.owner)
            measured.push_back({result->request.view.layer, harm->first, result->request.scheme, harm->second});
    }
    findHarmfulLayers(measured, sightings);
    return conclude(std::move(sightings));
}

std::vector<MethodScore> scoreMethods(std::span<const std::string> labels, const Results& results)
{
    std::vector<MethodScore> scores(labels.size());
    std::vector<std::vector<double>> values(labels.size());
    std::vector<std::optional<double>> sqnr(labels.size());
    for (const LayerResult* result : results) {
        if (result->request.owner)
            continue;
        std::ranges::transform(labels, sqnr.begin(),
                               [&](const auto& label) { return rankingSqnr(result->find(label)); });
        const auto top = labels.empty() ? std::nullopt : std::ranges::max(sqnr);
        const auto leads = [&](std::optional<double> value) {
            return value && *value >= *top - MethodScore::tieDb;
        };
        const bool shared = std::ranges::count_if(sqnr, leads) > 1;
        for (size_t i = 0; i < labels.size(); ++i) {
            if (sqnr[i])
                values[i].push_back(*sqnr[i]);
            if (leads(sqnr[i]))
                ++(shared ? scores[i].tied : scores[i].best);
        }
    }
    const auto finite = [](double value) { return std::isfinite(value) ? std::optional(value) : std::nullopt; };
    for (size_t i = 0; i < labels.size(); ++i) {
        scores[i].label = labels[i];
        scores[i].served = values[i].size();
        if (values[i].empty())
            continue;
        std::ranges::sort(values[i]);
        scores[i].medianSqnrDb =
            finite((values[i][(values[i].size() - 1) / 2] + values[i][values[i].size() / 2]) / 2);
        scores[i].worstSqnrDb = finite(values[i].front());
    }
    return scores;
}

bool ScaleEntry::isSymmetric() const
{
    const auto isCentred = [](const Quantizer& quantizer) { return quantizer.zeroPoint == 0; };
    const bool meant = candidate->imported ? type().family != NumberType::Unsigned : scheme.symmetric;
    return meant && (candidate->regions ? std::ranges::all_of(candidate->regions->quantizers, isCentred)
                                        : isCentred(candidate->quantizer));
}

ScaleTable scaleTableOf(const Dump& dump, const Results& results)
{
    ScaleTable table;
    for (const LayerResult* result : results) {
        const std::string& name = infoOf(dump, *result).name;
        const Candidate* chosen = result->chosen();
        if (result->request.scheme.type == keptFloat || (chosen && chosen->quantizer.grid.type == keptFloat)) {
            table.entries.push_back({name, result->request.scheme, nullptr});
        } else if (result->failure) {
            table.omitted.emplace_back(name, *result->failure);
        } else if (chosen->isExportable()) {
            table.entries.push_back({name, result->request.scheme, chosen});
        } else {
            const std::string& why = chosen->hasNumbers() ? chosen->obstacle : chosen->error;
            const std::string reason =
                fmt::format("{} gives no usable scale. {}{}", chosen->label, why, why.ends_with('.') ? "" : ".");
            table.omitted.emplace_back(name, layerFailure({Cause::NoScale, reason}, dump.title(), name));
        }
    }
    return table;
}

} // namespace calibscope
