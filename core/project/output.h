// What an output may replace.
#pragma once

#include "core/system/files.h"

namespace calibscope {

enum class OutputKind { Export, Project, Summary };

/// Throws Error if the file there is one of `inputs`, an HDF5 file, or a project or summary that `kind` is not.
/// An export can be made again from those, and they cannot from it.
void requireReplaceable(const Path& path, OutputKind kind, std::span<const Path> inputs);

/// Writes atomically, if `requireReplaceable` allows it.
void writeOutput(const Path& path, OutputKind kind, std::string_view content, std::span<const Path> inputs);

} // namespace calibscope
