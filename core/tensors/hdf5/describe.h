#pragma once

#include "core/tensors/hdf5/file.h"

namespace calibscope::hdf5 {

/// Fills in the entry's dataset and annotations, or its reason to be skipped. `entry.dataset.id` must be set.
/// `readAs` reinterprets integers and opaque bytes of its size. Throws Error if the data cannot be had.
void describeDataset(hid_t location, const std::string& name, std::optional<ValueType> readAs, FileTable& files,
                     Entry& entry);

} // namespace calibscope::hdf5
