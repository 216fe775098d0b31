#include "core/methods/options.h"

#include "core/base/error.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

#include <fmt/core.h>

#include <algorithm>

namespace calibscope {
namespace {

/// What the option takes, if `value` is not that.
std::optional<std::string> complaintAbout(const OptionSpec& spec, std::string_view value)
{
    if (spec.kind == OptionSpec::Any ||
        (spec.kind == OptionSpec::Boolean && (value == "true" || value == "false")))
        return std::nullopt;
    if (spec.kind == OptionSpec::Boolean)
        return "true or false";
    const auto number = parseNumber(value);
    if (number && *number >= spec.min && *number <= spec.max &&
        (spec.kind == OptionSpec::Number || parseInteger(value)))
        return std::nullopt;
    return fmt::format("a {}number from {} to {}", spec.kind == OptionSpec::Integer ? "whole " : "", spec.min,
                       spec.max);
}

const OptionSpec& findSpec(std::string_view method, std::span<const OptionSpec> specs, std::string_view name)
{
    std::vector<std::string> names;
    for (const OptionSpec& spec : specs) {
        if (spec.name == name || name.empty())
            return spec;
        names.push_back(spec.name);
    }
    if (names.empty())
        throw UsageError(fmt::format("{} takes no options.", method));
    throw UsageError(fmt::format("{} has no option '{}'. It has {}.", method, name, join(names, ", ")));
}

} // namespace

Options::Options(std::string_view method, std::span<const OptionSpec> specs, std::string_view text)
{
    for (const std::string& item : text.empty() ? std::vector<std::string>() : split(text, ',')) {
        const size_t equals = item.find('=');
        if (equals == std::string::npos && !m_values.empty()) {
            throw UsageError(fmt::format(
                "'{}' in the options of {} is not KEY=VALUE. Numbers take a decimal point.", item, method));
        }
        const std::string_view whole = item;
        const OptionSpec& spec =
            findSpec(method, specs, equals == std::string::npos ? "" : trimmed(whole.substr(0, equals)));
        const std::string_view value = trimmed(whole.substr(equals + 1));
        if (const auto wanted = complaintAbout(spec, value))
            throw UsageError(
                fmt::format("The option {} of {} takes {}, not '{}'.", spec.name, method, *wanted, value));
        m_values[spec.name] = value;
    }
    for (const OptionSpec& spec : specs) {
        if (!spec.defaultText.empty() && spec.kind != OptionSpec::Any)
            m_values.try_emplace(spec.name, spec.defaultText);
    }
}

double Options::number(const std::string& name) const
{
    return parseNumber(m_values.at(name)).value();
}

} // namespace calibscope
