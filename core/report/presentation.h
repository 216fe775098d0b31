// How results read, wherever they are shown: in the window, the terminal or the report.
#pragma once

#include "core/session/overview.h"

namespace calibscope {

/// 0xRRGGBB. Our first four and the manual range have colours that stay apart with any common colour blindness.
uint32_t methodColor(std::string_view label, bool onDark);
/// By its place in `precisions()`.
uint32_t precisionColor(size_t precision, bool onDark);

/// "38.4", or "exact" where there is no error, or "–" where there is no signal.
std::string sqnrText(const Metrics& metrics);
std::string sqnrText(std::optional<double> sqnrDb);

/// "±5.12", or "-0.17 … 5.12".
std::string rangeText(Range range);
/// That, or "dynamic".
std::string rangeText(const Proposal& proposal);

/// "0.0403", "64 scales up to 0.0403", or "per token".
std::string scaleText(const Candidate& candidate);
/// Empty unless there is just one.
std::string zeroPointText(const Candidate& candidate);

/// An error of the model's output, in percent: "1.23%", "0.046%".
std::string errorText(double error);
/// An outdated one is in parentheses.
std::string harmText(const QuotedHarm& harm);
/// "≈1.23%" if it is coarse, "1.23%?" if it is unreliable, and "–" if there is none.
std::string predictionText(const std::optional<Prediction>& predicted);
/// A share of the model's work: "12.5%", "<0.1%".
std::string workText(double share);
/// "6.40% → 3.30%".
std::string gainText(double error, double errorAfter);
/// The same, after "≈" if the prediction is coarse.
std::string gainText(const Prediction& predicted, double errorAfter);
/// "Kept float: a, b" or "Set to 16 bits: a, b", with at most so many names.
std::string fallbackText(const Fallback& fallback, std::span<const std::string> layers, size_t most);

/// "0.5", or "imported" for factors without an alpha. Empty if the layer is not smoothed.
std::string alphaText(const Factors& factors);

/// "smoothed with alpha 0.5", "int8 weights", "bias correction": those that hold for the layer.
std::vector<std::string> recipeFacts(const LayerResult& result);
/// The document's target, placement and recipe, as far as they are not the defaults.
std::vector<std::string> recipeFacts(const Plan& plan);

/// The document's scheme, and that of each imported file that has another.
std::string schemeText(const Session& session);

/// "kept float", or "float by placement".
std::string_view floatText(const ScaleUnit& unit);

/// Where a layer's scale comes from, if it is not its own.
std::string ownerText(const LayerInfo& layer, std::string_view owner);

/// Its error, or why it cannot be exported and its notes, as sentences.
std::vector<std::string> remarksOn(const Candidate& candidate);
/// Why it should be read with care, as sentences.
std::vector<std::string> remarksOn(const ModelError& predicted);

constexpr std::string_view predictionMeaning =
    "The predicted error is the relative RMS error of the model's output from quantizing activations; weights add "
    "to it. ≈ marks a coarse prediction, and ? one that heavy clipping makes unreliable.";
constexpr std::string_view harmMeaning =
    "Sensitivity is the model's output error when only this layer is quantized. A value in parentheses was "
    "measured with another scheme or smoothing.";
constexpr std::string_view precisionMeaning =
    "Each precision is applied to the activations of all quantized layers. The weights are not rounded here.";
constexpr std::string_view sqnrCaveat =
    "SQNR is a proxy for accuracy: it measures each tensor alone, not what its error does to the model's output.";

} // namespace calibscope
