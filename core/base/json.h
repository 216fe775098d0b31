// For source files only: nlohmann/json is slow to compile.
#pragma once

#include <nlohmann/json.hpp>

#include <optional>

namespace calibscope {

/// Keeps keys in the order given. Numbers are written in full and in the C locale; NaN and infinity become null.
using Json = nlohmann::ordered_json;

/// Adds a key that is known to be new. `object[key]` would search all the others first.
inline void appendMember(Json& object, const std::string& key, Json value)
{
    object.get_ref<Json::object_t&>().emplace_back(key, std::move(value));
}

template <typename Value>
Json orNull(const std::optional<Value>& value)
{
    return value ? Json(*value) : Json();
}

/// Indented, one value to a line, so that diffs are small.
inline std::string jsonText(const Json& json)
{
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

} // namespace calibscope
