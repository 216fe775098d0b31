#include "core/findings/findings.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/findings/trace.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace calibscope {
namespace {

struct Diagnosis {
    std::string_view code;
    void (*find)(const LayerFacts&, Observations&); ///< Null for one that does not go layer by layer.
};

/// Findings of equal severity come in this order.
constexpr std::array<Diagnosis, 12> diagnoses{{
    {"outlier_sample", findOutlierSamples},
    {errorJumpCode, nullptr},
    {weightErrorCode, nullptr},
    {"harmful_layers", nullptr},
    {"dead_layer", findDeadLayer},
    {"outlier_tokens", findOutlierTokens},
    {"erased_channels", findErasedChannels},
    {"heavy_clipping", findHeavyClipping},
    {"outlier_channels", findOutlierChannels},
    {"few_samples", findFewSamples},
    {"too_few_values", findTooFewValues},
    {"wasted_sign", findWastedSign},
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
    return observation.code == "outlier_sample" || observation.code == "dead_layer" || isFromTrace(observation);
}

/// Greater comes first. All are equal without predictions.
std::pair<int, double> urgencyOf(const Sighting& worst, const std::optional<Prediction>& predicted,
                                 bool anyPredicted)
{
    if (!anyPredicted || isBeyondPrediction(worst.observation))
        return {2, 0};
    return {worst.quiet ? 0 : 1, predicted.value_or(Prediction{}).squared()};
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

bool isQuiet(const Observation& observation, const std::optional<Prediction>& predicted, double leastNotable)
{
    return predicted && !predicted->unreliable && predicted->squared() < leastNotable &&
           !isBeyondPrediction(observation) && observation.code != "harmful_layers";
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
        if (sightings.front().predicted ? sighting.quiet == isQuiet()
                                        : sighting.observation.severity == worst().severity)
            layers.push_back(sighting.layer);
    }
    return layers;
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
    for (Finding& finding : findings) {
        const size_t others = finding.sightings.size() - 1;
        finding.message =
            fmt::format("{} in {}{}: {}.", finding.worst().seen, finding.sightings[0].layerName,
                        others > 0 ? fmt::format(" (also seen in {})", counted(others, "other layer")) : "",
                        finding.worst().advice);
    }
    std::ranges::stable_sort(findings, std::greater(), [&](const Finding& finding) {
        return urgencyOf(finding.sightings.front(), finding.predicted(), anyPredicted);
    });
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
