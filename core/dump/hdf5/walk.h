#pragma once

#include "core/dump/dataset.h"

#include <stop_token>

namespace calibscope::hdf5 {

/// Finds every dataset below the roots of `inputs`, each once, following links. Closes all files before it
/// returns. Throws Error if an input cannot be opened or is over a limit; a dataset's own trouble goes into its
/// entry.
Listing listFiles(std::span<const Path> inputs, std::optional<ValueType> readAs, const std::stop_token& stop);

} // namespace calibscope::hdf5
