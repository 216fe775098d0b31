#pragma once

#include "core/tensors/tensor_store.h"

namespace calibscope::safetensors {

const TensorStore& store();

} // namespace calibscope::safetensors
