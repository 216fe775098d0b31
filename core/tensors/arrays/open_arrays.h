// Fetches the bytes of plain arrays, stored or deflated.
#pragma once

#include "core/tensors/tensor_store.h"

namespace calibscope::arrays {

/// A file is open only while one of its readers lives, so any number of files will do.
std::unique_ptr<OpenStore> openArrays(std::span<const DumpFile> files);

} // namespace calibscope::arrays
