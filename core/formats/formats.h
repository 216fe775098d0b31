// The files that scales are exported to.
#pragma once

#include "core/project/overview.h"

namespace calibscope {

struct ScaleFormat {
    std::string_view id;
    std::string_view title;
    std::string_view extension;
    std::string (*write)(const ScaleTable&);
};

/// The first is the default.
std::span<const ScaleFormat> scaleFormats();
/// Throws UsageError.
const ScaleFormat& findScaleFormat(std::string_view id);

std::string writeScalesJson(const ScaleTable& table);
std::string writeScalesCsv(const ScaleTable& table);

/// Makes a name safe for a spreadsheet, which would run one that starts like a formula.
std::string spreadsheetText(std::string_view text);

} // namespace calibscope
