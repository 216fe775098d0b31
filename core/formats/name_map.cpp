#include "core/formats/name_map.h"

#include "core/base/json_reader.h"

namespace calibscope {

std::optional<std::string> NameMap::deployed(const std::string& layer) const
{
    const auto found = names.find(layer);
    return found != names.end() ? found->second : layer;
}

NameMap parseNameMap(std::string_view text)
{
    const JsonNode root = JsonNode::parse(text);
    root.require(root.isObject(), "an object");
    NameMap map;
    root.forEachMember([&](const std::string& layer, const JsonNode& name) {
        name.require(!name || (name.isText() && !name.text().empty()), "a name or null");
        map.names[layer] = name ? std::optional(name.text()) : std::nullopt;
    });
    return map;
}

} // namespace calibscope
