// From text to a tree. Use it through JsonNode.
#pragma once

#include "core/base/json_reader.h"

namespace calibscope {

/// With `Tolerance::Entries`, NaN and Infinity become text, and the value of a repeated key is a discarded one.
/// Throws Malformed, and past a limit does so before it builds anything.
std::shared_ptr<const nlohmann::json> parseJson(std::string_view text, JsonNode::Tolerance tolerance);

/// The text of a member of the top-level object, if that comes before any fault. So the start of a file will do.
std::string peekAtMember(std::string_view text, std::string_view key);

} // namespace calibscope
