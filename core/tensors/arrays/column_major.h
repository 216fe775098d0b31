// Arrays in Fortran order are read in tiles, each of which is turned into rows.
#pragma once

#include "core/tensors/box.h"

namespace calibscope::arrays {

/// A tile that is one unbroken run of the file for each index of the last axis. Unless the reader `maySeek`, the
/// whole tile is one run. `shape` has several axes.
Shape columnMajorTile(const Shape& shape, bool maySeek);

/// `source` holds a tensor of that shape in column-major order, and `target` gets it in row-major order.
void toRowMajor(const std::byte* source, const Shape& shape, size_t valueSize, std::byte* target);

} // namespace calibscope::arrays
