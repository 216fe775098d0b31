// How results read, wherever they are shown: in the window, the terminal or the report.
#pragma once

#include "core/session/overview.h"

namespace calibscope {

/// 0xRRGGBB. Our four and the manual range have colours that stay apart with any common colour blindness.
uint32_t methodColor(std::string_view label, bool onDark);

/// "38.4", or "exact" where there is no error, or "–" where there is no signal.
std::string sqnrText(const Metrics& metrics);
std::string sqnrText(std::optional<double> sqnrDb);

/// "±5.12", or "-0.17 … 5.12".
std::string rangeText(Range range);

/// "0.0403", or "64 scales up to 0.0403".
std::string scaleText(const Candidate& candidate);

/// In percent: "1.23%", "0.046%". An outdated one is in parentheses.
std::string harmText(const QuotedHarm& harm);

/// "0.5", or "imported" for factors without an alpha. Empty if the layer is not smoothed.
std::string alphaText(const Factors& factors);

/// "smoothed with alpha 0.5", "int8 weights", "bias correction": those that hold for the layer.
std::vector<std::string> recipeFacts(const LayerResult& result);
/// The document's target, placement and recipe, as far as they are not the defaults.
std::vector<std::string> recipeFacts(const Plan& plan);

/// "kept float", or "float by placement".
std::string_view floatText(const ScaleUnit& unit);

/// Where a layer's scale comes from, if it is not its own.
std::string ownerText(const LayerInfo& layer, std::string_view owner);

/// Its error, or why it cannot be exported and its notes, as sentences.
std::vector<std::string> remarksOn(const Candidate& candidate);

constexpr std::string_view harmMeaning =
    "Harm is the error of the model's output when only this layer is quantized. In parentheses, it was "
    "measured with another scheme.";
constexpr std::string_view sqnrCaveat =
    "SQNR is a proxy for accuracy: it measures each tensor alone, not what its error does to the model's output.";

} // namespace calibscope
