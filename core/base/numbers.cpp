#include "core/base/numbers.h"

#include "core/base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cfloat>
#include <charconv>
#include <cmath>

namespace calibscope {
namespace {

template <typename Number>
std::optional<Number> parseWhole(std::string_view text)
{
    if (text.starts_with('+') && !text.starts_with("+-"))
        text.remove_prefix(1);
    Number value{};
    const char* end = text.data() + text.size();
    const auto result = std::from_chars(text.data(), end, value);
    return result.ec == std::errc{} && result.ptr == end ? std::optional(value) : std::nullopt;
}

} // namespace

std::optional<double> parseNumber(std::string_view text)
{
    const auto value = parseWhole<double>(text);
    return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<int64_t> parseInteger(std::string_view text)
{
    return parseWhole<int64_t>(text);
}

std::optional<double> parseTypedNumber(std::string_view text)
{
    std::string plain(trimmed(text));
    std::ranges::replace(plain, ',', '.');
    constexpr std::string_view minusSign = "−";
    if (plain.starts_with(minusSign))
        plain.replace(0, minusSign.size(), "-");
    return parseNumber(plain);
}

float toFloat(double value)
{
    return std::abs(value) > FLT_MAX ? std::copysign(HUGE_VALF, static_cast<float>(value > 0 ? 1 : -1))
                                     : static_cast<float>(value);
}

std::string formatNumber(double value, int digits)
{
    const double magnitude = std::abs(value);
    if (magnitude >= std::pow(10.0, digits) - 0.5 && magnitude < 1e6)
        return fmt::format("{:.0f}", value);
    return fmt::format("{:.{}g}", value == 0 ? 0.0 : value, digits);
}

std::string formatShare(double fraction)
{
    const double percent = 100 * fraction;
    if (percent > 0 && percent < 1e-4)
        return "<0.0001%";
    if (percent >= 99.5 && percent < 100)
        return percent >= 99.95 ? ">99.9%" : fmt::format("{:.1f}%", percent);
    return formatNumber(percent, 2) + "%";
}

std::string formatCount(uint64_t count)
{
    if (count < 10'000)
        return std::to_string(count);
    auto value = static_cast<double>(count) / 1000;
    std::string_view prefixes = "kMGTPE";
    for (; value >= 999.5; value /= 1000)
        prefixes.remove_prefix(1);
    return fmt::format("{:.3g} {}", value, prefixes[0]);
}

std::string counted(uint64_t count, std::string_view noun)
{
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

} // namespace calibscope
