// Where a dataset's values are, and which of them exist. HDF5 reads absent data as the fill value without a word.
#pragma once

#include "core/tensors/hdf5/file.h"

namespace calibscope::hdf5 {

Shape shapeOf(hid_t space);

/// Chooses how to read a dataset whose shape and type are known. Returns false if nothing was ever written.
/// Throws Error if a file or a filter that it needs is missing.
bool describeStorage(hid_t handle, FileTable& files, Dataset& dataset);

} // namespace calibscope::hdf5
