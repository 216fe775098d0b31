// The header of NumPy's .npy format, versions 1 to 3.
#pragma once

#include "core/tensors/arrays/stored_array.h"

#include <functional>

namespace calibscope::npy {

/// Gives the next so many bytes. It is never asked for more than there are.
using ByteSource = std::function<std::string(size_t)>;

/// `size` is that of the header and the values together. The result's offset is the size of the header. Throws
/// Error, with a predicate for a message, if the two disagree or the values cannot be read.
arrays::StoredArray readHeader(const ByteSource& next, uint64_t size);

} // namespace calibscope::npy
