// Which files the user's inputs stand for.
#pragma once

#include "core/system/files.h"

#include <string>
#include <vector>

namespace calibscope {

/// How a summary file starts. As in PNG, a transfer that mangles line ends or the eighth bit spoils it.
constexpr std::string_view summarySignature = "\x89"
                                              "CALSUM\r\n\x1a\n";
constexpr std::string_view summaryExtension = ".calsum";

/// Of an interrupted capture that lies beside the dump that it was to replace.
constexpr std::string_view unfinishedExtension = ".unfinished";

/// One of HDF5's.
bool hasDumpExtension(const Path& path);
/// .npy, .npz or .safetensors.
bool hasArrayExtension(const Path& path);
/// By its first bytes or, if it is no dump, by its extension.
bool isSummaryFile(const Path& path);

/// In natural order. A folder stands for its HDF5 dumps, or else its summary files, or else its files of
/// arrays. Throws Error.
std::vector<Path> expandFolders(std::span<const Path> inputs);

} // namespace calibscope
