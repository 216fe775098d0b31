#pragma once

#include "core/tensors/hdf5/file.h"

namespace calibscope::hdf5 {

/// The parts of a virtual dataset that some source feeds. Records the sources in `dataset`.
/// Throws Error unless each source is there and whole, since HDF5 would read the fill value in its place.
std::vector<Box> mappedBoxes(hid_t properties, FileTable& files, Dataset& dataset);

} // namespace calibscope::hdf5
