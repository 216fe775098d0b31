#include "core/report/presentation.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/plan/import_schemes.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace calibscope {
namespace {

struct Shades {
    uint32_t onLight;
    uint32_t onDark;
};

/// Okabe and Ito's palette for our first four, in the registry's order, then further hues.
constexpr std::array<Shades, 19> shades{{
    {0xD55E00, 0xFF8A4C}, {0x009E73, 0x2FD1A0}, {0xC2629A, 0xEC9CCB}, {0x0072B2, 0x5CB8F5}, {0x6428B4, 0xB794FF},
    {0xB07D00, 0xF0C040}, {0x5A8F00, 0xA4D65E}, {0x8A4FD0, 0xC09BFF}, {0x117733, 0x6FCF7F}, {0xAA3377, 0xFF7FB8},
    {0x332288, 0x9A93FF}, {0x8C510A, 0xD9A066}, {0x0092A8, 0x5FDDEE}, {0x7F7F12, 0xD6D65A}, {0xCC3311, 0xFF7A66},
    {0x2A7F72, 0x7FD6C8}, {0x882255, 0xD98CAE}, {0x4A66C8, 0x9DB4FF}, {0xA0522D, 0xF2A97F},
}};
constexpr size_t ownShades = 5;

size_t shadeIndex(std::string_view label)
{
    static const MethodRegistry registry;
    const auto methods = registry.all();
    const auto found =
        std::ranges::find_if(methods, [&](const auto& method) { return method->id == methodId(label); });
    const auto position = static_cast<size_t>(found - methods.begin());
    if (found != methods.end() && position < shades.size())
        return position;
    size_t hash = 0;
    for (const char c : methodId(label))
        hash = 31 * hash + static_cast<unsigned char>(c);
    return ownShades + hash % (shades.size() - ownShades);
}

} // namespace

uint32_t methodColor(std::string_view label, bool onDark)
{
    const Shades shade = label == manualLabel ? Shades{0x30343B, 0xE8EAED} : shades[shadeIndex(label)];
    return onDark ? shade.onDark : shade.onLight;
}

uint32_t precisionColor(size_t precision, bool onDark)
{
    constexpr Shades grey{0x4A525C, 0xC3CAD4};
    const Shades shade =
        std::array{shades[0], shades[5], shades[1], shades[3], grey, shades[2], shades[4]}.at(precision);
    return onDark ? shade.onDark : shade.onLight;
}

std::string sqnrText(std::optional<double> sqnrDb)
{
    return sqnrDb ? fmt::format("{:.1f}", *sqnrDb) : "–";
}

std::string sqnrText(const Metrics& metrics)
{
    return metrics.signal > 0 && metrics.mse() == 0 ? "exact" : sqnrText(metrics.sqnrDb());
}

std::string rangeText(Range range)
{
    if (range.min == -range.max && range.max > 0)
        return "±" + formatNumber(range.max);
    return fmt::format("{} … {}", formatNumber(range.min, 3), formatNumber(range.max, 3));
}

std::string rangeText(const Proposal& proposal)
{
    return proposal.hasRange() ? rangeText(proposal.range) : "dynamic";
}

std::string scaleText(const Candidate& candidate)
{
    if (const auto& dynamic = candidate.dynamic) {
        const std::string each =
            dynamic->blockLength() > 0 ? fmt::format("per {} values", dynamic->blockLength()) : "per token";
        return candidate.hasRange() ? fmt::format("{} × {}", formatNumber(dynamic->globalScale), each) : each;
    }
    const std::string scale = formatNumber(candidate.quantizer.scale);
    return candidate.regions
               ? fmt::format("{} up to {}", counted(candidate.regions->ranges.size(), "scale"), scale)
               : scale;
}

std::string zeroPointText(const Candidate& candidate)
{
    return candidate.hasOneScale() ? std::to_string(candidate.quantizer.zeroPoint) : "";
}

std::string errorText(double error)
{
    if (error >= 1e3)
        return ">99999%";
    const int decimals = error < 0.01 ? 3 : error < 1 ? 2 : 0;
    return error > 0 && error < 1e-5 ? "<0.001%" : fmt::format("{:.{}f}%", 100 * error, decimals);
}

std::string harmText(const QuotedHarm& harm)
{
    return harm.outdated ? '(' + errorText(harm.error) + ')' : errorText(harm.error);
}

std::string predictionText(const std::optional<Prediction>& predicted)
{
    if (!predicted)
        return "–";
    return fmt::format("{}{}{}", predicted->coarse ? "≈" : "", errorText(predicted->error()),
                       predicted->unreliable ? "?" : "");
}

std::vector<std::string> remarksOn(const ModelError& predicted)
{
    std::vector<std::string> remarks;
    if (predicted.unknown > 0)
        remarks.push_back(
            fmt::format("It leaves out {} without a prediction.", counted(predicted.unknown, "layer")));
    if (predicted.coarse)
        remarks.emplace_back("It is coarse (≈): it treats all values of a layer as equally important.");
    if (predicted.unreliable)
        remarks.emplace_back("It is unreliable (?): a range clips heavily, so the real error can be far larger.");
    return remarks;
}

std::string workText(double share)
{
    return share > 0 && share < 0.001 ? "<0.1%" : fmt::format("{:.1f}%", 100 * share);
}

std::string gainText(double error, double errorAfter)
{
    return fmt::format("{} → {}", errorText(error), errorText(errorAfter));
}

std::string gainText(const Prediction& predicted, double errorAfter)
{
    return (predicted.coarse ? "≈" : "") + gainText(predicted.error(), errorAfter);
}

std::string fallbackText(const Fallback& fallback, std::span<const std::string> layers, size_t most)
{
    return (fallback.toFloat ? "Kept float: " : "Set to 16 bits: ") + listOfNames(layers, most);
}

std::string alphaText(const Factors& factors)
{
    return factors.alpha ? formatNumber(*factors.alpha) : factors ? "imported" : "";
}

std::vector<std::string> recipeFacts(const LayerResult& result)
{
    std::vector<std::string> facts;
    if (result.factors)
        facts.push_back(result.factors.alpha ? "smoothed with alpha " + alphaText(result.factors) : "smoothed");
    if (result.weights)
        facts.push_back(fmt::format("{} weights", nameOf(*result.weights)));
    if (!result.channelMeans.empty())
        facts.emplace_back("bias correction");
    return facts;
}

std::vector<std::string> recipeFacts(const Plan& plan)
{
    std::vector<std::string> facts;
    const bool isCompute = plan.placement == Placement::Compute;
    if (isCompute)
        facts.push_back(plan.target ? fmt::format("compute placement for {}", plan.target->title)
                                    : "compute placement");
    if (plan.recipe.smoothing.isOn())
        facts.push_back("smoothing " + nameOf(plan.recipe.smoothing));
    if (isCompute || plan.recipe.weights != Recipe{}.weights)
        facts.push_back(fmt::format("{} weights", nameOf(plan.recipe.weights)));
    if (plan.recipe.biasCorrection)
        facts.emplace_back("bias correction");
    return facts;
}

std::string schemeText(const Session& session)
{
    const Scheme& scheme = session.plan().scheme;
    std::string text = describe(scheme);
    for (const Proposer::ImportPointer& file : session.proposers().imports) {
        if (const auto usual = usualSchemeOf(*file, scheme); usual && *usual != scheme)
            text += fmt::format(", but {} in {}", describe(*usual), file->id);
    }
    return text;
}

std::string_view floatText(const ScaleUnit& unit)
{
    return unit.isFloatByPlacement() ? "float by placement" : "kept float";
}

std::string ownerText(const LayerInfo& layer, std::string_view owner)
{
    return layer.fused ? fmt::format("Fused into {}, and shows that layer's scale and errors.", owner)
                       : fmt::format("Takes its scale from {}.", owner);
}

std::vector<std::string> remarksOn(const Candidate& candidate)
{
    if (!candidate.hasNumbers())
        return {candidate.error + (candidate.error.ends_with('.') ? "" : ".")};
    std::vector<std::string> remarks = candidate.notes;
    if (!candidate.obstacle.empty())
        remarks.insert(remarks.begin(), candidate.obstacle + ", so it cannot be exported.");
    return remarks;
}

} // namespace calibscope
