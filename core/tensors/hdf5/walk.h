#pragma once

#include "core/tensors/dataset.h"

#include <stop_token>

namespace calibscope::hdf5 {

/// `TensorStore::list`. It follows links, into other files too.
Listing listFiles(std::span<const Path> inputs, std::optional<ValueType> readAs, const std::stop_token& stop);

} // namespace calibscope::hdf5
