#pragma once

#include <map>
#include <optional>
#include <string>

namespace calibscope {

/// From a layer's name in the dump to its name in the deployed graph.
struct NameMap {
    /// A layer that is not listed keeps its name. One without a value is left out.
    std::map<std::string, std::optional<std::string>> names;
    /// Why the map could not be read. Nothing is exported then, since it would carry the wrong names.
    std::string failure;

    std::optional<std::string> deployed(const std::string& layer) const;
};

/// Reads {"in the dump": "deployed", "left out": null}. Throws Malformed.
NameMap parseNameMap(std::string_view text);

} // namespace calibscope
