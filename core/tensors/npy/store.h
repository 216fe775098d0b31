#pragma once

#include "core/tensors/tensor_store.h"

namespace calibscope::npy {

/// Of .npy files.
const TensorStore& store();
/// Of .npz files, which are zip archives of those.
const TensorStore& archiveStore();

} // namespace calibscope::npy
