#include "core/findings/findings.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/findings/trace.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

namespace calibscope {
namespace {

struct Diagnosis {
    std::string_view code;
    std::string_view title;
    void (*find)(const LayerFacts&, Observations&); ///< Null for one that does not go layer by layer.
};

/// Findings of equal severity come in this order.
constexpr std::array<Diagnosis, 14> diagnoses{{
    {"outlier_sample", "Outlier sample", findOutlierSamples},
    {"no_scale", "No scale to export", nullptr},
    {errorJumpCode, "Error jump", nullptr},
    {weightErrorCode, "Weight error", nullptr},
    {"harmful_layers", "Sensitive layers", nullptr},
    {"dead_layer", "Dead layer", findDeadLayer},
    {"outlier_tokens", "Outlier tokens", findOutlierTokens},
    {"erased_channels", "Small channels are erased", findErasedChannels},
    {"heavy_clipping", "Heavy clipping", findHeavyClipping},
    {"outlier_channels", "Outlier channels", findOutlierChannels},
    {"few_samples", "Range set by few samples", findFewSamples},
    {"too_few_values", "Too few values", findTooFewValues},
    {"wasted_sign", "Sign bit unused", findWastedSign},
    {"lost_signal", "Signal is lost", findLostSignal},
}};

bool isWorse(const Observation& a, const Observation& b)
{
    const auto rank = [](const Observation& observation) {
        const auto order = std::ranges::find(diagnoses, observation.code, &Diagnosis::code) - diagnoses.begin();
        return std::tuple(observation.severity, -order, observation.weight);
    };
    return rank(a) > rank(b);
}

/// No scale of the plan is at fault in these, so its predicted error says nothing about them.
bool isBeyondPrediction(const Observation& observation)
{
    return observation.code == "outlier_sample" || observation.code == "no_scale" ||
           observation.code == "dead_layer" || isFromTrace(observation);
}

/// Whether it is about a scale's error, in a layer whose squared predicted error is below `leastNotable`.
bool isQuiet(const Observation& observation, const std::optional<Prediction>& predicted, double leastNotable)
{
    // A prediction is of first order, and does not hold for an error as large as the signal.
    const bool isLost = observation.code == "lost_signal" && observation.severity == Severity::Serious;
    return predicted && !predicted->unreliable && predicted->squared() < leastNotable && !isLost &&
           !isBeyondPrediction(observation) && observation.code != "harmful_layers";
}

/// Greater comes first. All are equal without predictions.
std::pair<int, double> urgencyOf(const Sighting& worst, const std::optional<Prediction>& predicted,
                                 bool anyPredicted)
{
    if (!anyPredicted || isBeyondPrediction(worst.observation))
        return {3, 0};
    return {worst.quiet                                    ? 0
            : worst.observation.severity == Severity::Hint ? 1
                                                           : 2,
            predicted.value_or(Prediction{}).squared()};
}

/// That a layer is sensitive says where the error is. If another finding says why, that one comes first.
void putCauseBeforeSensitivity(std::vector<Finding>& findings)
{
    const auto isSensitivity = [](const Finding& finding) { return finding.worst().code == "harmful_layers"; };
    const auto sensitive = std::ranges::find_if(findings, isSensitivity);
    if (sensitive == findings.end())
        return;
    const LayerId worst = sensitive->sightings.front().layer;
    const auto explains = [&](const Finding& finding) {
        return finding.worst().severity != Severity::Hint && !isSensitivity(finding) &&
               std::ranges::count(finding.worstLayers(), worst) > 0;
    };
    if (const auto cause = std::ranges::find_if(findings, explains); cause != findings.end() && cause > sensitive)
        std::rotate(sensitive, cause, cause + 1);
}

/// Deeper in the network a faulty input fades, until it only looks like a range that rests on few samples.
void dropEchoesOfOutliers(std::vector<Sighting>& sightings)
{
    std::set<uint64_t> outliers;
    for (const Sighting& sighting : sightings) {
        if (sighting.observation.code == "outlier_sample")
            outliers.insert(sighting.observation.samples.front());
    }
    std::erase_if(sightings, [&](const Sighting& sighting) {
        return sighting.observation.code == "few_samples" &&
               std::ranges::any_of(sighting.observation.samples,
                                   [&](uint64_t sample) { return outliers.contains(sample); });
    });
}

Observations observeWith(std::span<const Diagnosis> wanted, const LayerFacts& layer)
{
    Observations found;
    for (const Diagnosis& diagnosis : wanted) {
        const size_t before = found.size();
        if (diagnosis.find)
            diagnosis.find(layer, found);
        for (Observation& observation : std::span(found).subspan(before))
            observation.code = diagnosis.code;
    }
    std::ranges::stable_sort(found, isWorse);
    return found;
}

} // namespace

Observations observe(const LayerFacts& layer)
{
    return observeWith(diagnoses, layer);
}

Observations observeSamples(const LayerFacts& layer)
{
    static_assert(diagnoses.front().code == "outlier_sample");
    return observeWith(std::span(diagnoses).first(1), layer);
}

std::optional<Prediction> Finding::predicted() const
{
    std::optional<Prediction> sum;
    for (const Sighting& sighting : sightings) {
        if (sighting.predicted && sighting.quiet == isQuiet())
            (sum ? *sum : sum.emplace()).add(*sighting.predicted);
    }
    return sum;
}

std::vector<LayerId> Finding::worstLayers() const
{
    std::vector<LayerId> layers;
    for (const Sighting& sighting : sightings) {
        if (isAmongWorst(sighting))
            layers.push_back(sighting.layer);
    }
    return layers;
}

bool Finding::isAmongWorst(const Sighting& sighting) const
{
    return sightings.front().predicted ? sighting.quiet == isQuiet()
                                       : sighting.observation.severity == worst().severity;
}

std::string_view Finding::title() const
{
    if (worst().code == "lost_signal" && worst().cause == "small values")
        return "Most values round to zero";
    return std::ranges::find(diagnoses, worst().code, &Diagnosis::code)->title;
}

std::string Finding::sentence() const
{
    return worst().seen + '.';
}

std::string Finding::advice() const
{
    std::string advice = worst().advice + '.';
    advice[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(advice[0])));
    return advice;
}

std::string Finding::message() const
{
    const size_t others = sightings.size() - 1;
    std::string place = sightings.front().layerName;
    if (others > 0)
        place += fmt::format(" (also seen in {})", counted(others, "other layer"));
    constexpr std::string_view unnamed = "this layer";
    std::string seen = worst().seen;
    if (const size_t at = seen.find(unnamed); at != std::string::npos)
        seen.replace(at, unnamed.size(), place);
    else
        seen += " in " + place;
    return fmt::format("{}: {}.", seen, worst().advice);
}

std::string Finding::action() const
{
    const Remedy& remedy = worst().remedy;
    if (remedy.title.empty() || !remedy.excludeSamples.empty())
        return remedy.title;
    const std::string layers = counted(worstLayers().size(), "layer");
    if (remedy.type == keptFloat)
        return fmt::format("Keep {} float", layers);
    if (remedy.symmetric)
        return fmt::format("Make {} asymmetric", layers);
    return fmt::format("{} {}{}", remedy.title, remedy.smooth ? "" : "in ", layers);
}

Observation noScale(std::string_view reason)
{
    reason.remove_suffix(reason.ends_with('.') ? 1 : 0);
    return {.code = "no_scale",
            .severity = Severity::Serious,
            .seen = std::string(reason),
            .advice = "an export leaves such layers out, so correct that or keep them float"};
}

std::vector<Finding> conclude(std::vector<Sighting> sightings, double leastNotable)
{
    dropEchoesOfOutliers(sightings);
    bool anyPredicted = false;
    for (Sighting& sighting : sightings) {
        anyPredicted |= sighting.predicted.has_value();
        sighting.quiet = isQuiet(sighting.observation, sighting.predicted, leastNotable);
        if (sighting.quiet)
            sighting.observation.severity = Severity::Hint;
    }
    std::ranges::stable_sort(sightings, isWorse, &Sighting::observation);
    std::ranges::stable_sort(sightings, std::greater(), [&](const Sighting& sighting) {
        return urgencyOf(sighting, sighting.predicted, anyPredicted);
    });
    std::vector<Finding> findings;
    std::map<std::pair<std::string, std::string>, size_t> byCause;
    for (Sighting& sighting : sightings) {
        const auto [entry, isNew] =
            byCause.try_emplace({sighting.observation.code, sighting.observation.cause}, findings.size());
        if (isNew)
            findings.emplace_back();
        findings[entry->second].sightings.push_back(std::move(sighting));
    }
    std::ranges::stable_sort(findings, std::greater(), [&](const Finding& finding) {
        return urgencyOf(finding.sightings.front(), finding.predicted(), anyPredicted);
    });
    putCauseBeforeSensitivity(findings);
    return findings;
}

std::string_view nameOf(Severity severity)
{
    return severity == Severity::Serious ? "serious" : severity == Severity::Warning ? "warning" : "hint";
}

std::string numbered(std::string_view noun, std::span<const uint64_t> indices)
{
    std::vector<std::string> numbers;
    for (const uint64_t index : indices)
        numbers.push_back(std::to_string(index));
    return fmt::format("{}{} {}", noun, indices.size() == 1 ? "" : "s", listOfNames(numbers));
}

} // namespace calibscope
