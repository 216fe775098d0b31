#pragma once

#include "core/formats/formats.h"
#include "core/formats/name_map.h"

namespace calibscope {

struct Export {
    std::string text;
    std::string advice; ///< What the user must do for it to take effect, if anything.
};

/// The table, which has an entry, under its deployed names. Throws Error if the format cannot express it.
Export exportScales(ScaleTable table, const ScaleFormat& format, const NameMap& map, std::string_view option);

} // namespace calibscope
