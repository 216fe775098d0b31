// Numbers as text. Nothing here depends on the locale.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace calibscope {

/// The whole of `text` as a finite number with a decimal point.
std::optional<double> parseNumber(std::string_view text);
std::optional<int64_t> parseInteger(std::string_view text);

/// As `parseNumber`, for what a person typed: a decimal comma will do, and nothing is a thousands separator.
std::optional<double> parseTypedNumber(std::string_view text);

/// Rounds to float32, to infinity if need be.
float toFloat(double value);

/// Rounded for reading: "5.12", "1204", "3.1e-05".
std::string formatNumber(double value, int digits = 4);

/// A fraction in percent: "0%", "0.0021%", "93%". Short of the whole, it never reads 100%.
std::string formatShare(double fraction);

/// "950", "12.5 k", "537 M".
std::string formatCount(uint64_t count);

/// "1 layer", "62 layers".
std::string counted(uint64_t count, std::string_view noun);

} // namespace calibscope
