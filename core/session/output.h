// What an output may replace. python/calibscope/io/file_kinds.py has the same rules.
#pragma once

#include "core/system/files.h"

namespace calibscope {

enum class OutputKind { Export, Image, Project, Summary };

/// An output replaces only its own kind, or text such as an earlier export: that can be made again from a dump, a
/// model, a project or a summary, and those cannot from it. Throws Error for any other file, for one of `inputs`,
/// and if the path cannot be written. It is quick, so call it before the work too.
void requireReplaceable(const Path& path, OutputKind kind, std::span<const Path> inputs);

/// Writes atomically, if `requireReplaceable` allows it.
void writeOutput(const Path& path, OutputKind kind, std::string_view content, std::span<const Path> inputs);

} // namespace calibscope
