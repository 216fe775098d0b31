// What an axis of a layer stands for.
#pragma once

#include <array>
#include <optional>
#include <string>

namespace calibscope {

enum class AxisRole { Sample, Channel, Token };

constexpr std::array axisRoles{AxisRole::Sample, AxisRole::Channel, AxisRole::Token};

/// "sample_axis": its attribute in a dump, and its key in JSON.
inline std::string axisKey(AxisRole role)
{
    constexpr std::array keys{"sample_axis", "channel_axis", "token_axis"};
    return keys[static_cast<size_t>(role)];
}

/// A value for each role, in their order.
template <typename Value>
struct ByRole {
    std::array<Value, axisRoles.size()> values{};

    Value& operator[](AxisRole role) { return values[static_cast<size_t>(role)]; }
    const Value& operator[](AxisRole role) const { return values[static_cast<size_t>(role)]; }
    bool operator==(const ByRole&) const = default;
};

/// Which axis has each role, if any does.
using Axes = ByRole<std::optional<size_t>>;

} // namespace calibscope
