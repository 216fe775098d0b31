// Scales from elsewhere, matched to a dump's layers.
#pragma once

#include "core/formats/formats.h"
#include "core/formats/name_map.h"

namespace calibscope {

/// Recognises the format from a file's bytes. Throws Malformed.
const ScaleFormat& parseScales(std::string_view bytes, ScaleRules& rules);

/// What a plan calls each file: its name, made unique.
std::vector<std::string> importIds(std::span<const Path> files);

/// "FILE has 3 names that DUMP lacks: …".
Warning unmatchedNames(const char* code, const Path& file, std::vector<std::string> names, const Dump& dump);

/// Warns of the entries that cannot be used, and of the names that only the file or only the dump has. Throws
/// Error.
ImportedScales importScales(const Path& file, const std::string& id, const Dump& dump, const NameMap& names,
                            std::vector<Warning>& warnings);

} // namespace calibscope
