// A tree of files with one array each is like one HDF5 file: its folders are the groups.
#pragma once

#include "core/tensors/dataset.h"

namespace calibscope::arrays {

/// Gives the one entry of each listed file its path within the requested folder that holds it. Files that were
/// requested by name form one tree, in the deepest folder that holds them all. Those `inputs` that are not listed
/// are second names of files that are, and become aliases.
void nameByPaths(std::span<const Path> inputs, std::span<const Path> requested, Listing& listing);

} // namespace calibscope::arrays
