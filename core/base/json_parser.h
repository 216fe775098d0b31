// From text to a tree. Use it through JsonNode.
#pragma once

#include "core/base/json_reader.h"

namespace calibscope {

/// With `Tolerance::Entries`, NaN and Infinity become text, and the value of a repeated key is a discarded one.
/// Throws Malformed, and past a limit does so before it builds anything.
std::shared_ptr<const nlohmann::json> parseJson(std::string_view text, JsonNode::Tolerance tolerance);

} // namespace calibscope
