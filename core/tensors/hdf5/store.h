#pragma once

#include "core/tensors/tensor_store.h"

namespace calibscope::hdf5 {

const TensorStore& store();

} // namespace calibscope::hdf5
