// From a dataset's path to its layer's name. docs/dumps.md states the rule.
#pragma once

#include "core/tensors/dataset.h"

namespace calibscope {

struct PathReading {
    std::vector<std::string> layer; ///< The components that remain without the batch components.
    std::string batch;              ///< The others, which tell one batch from another. Empty if there are none.
    bool isOneSample = false;       ///< A component names a single input: `image_3`, `cat.jpg`.
};

/// Whether most datasets have the name of a media file in their path, and not all the same one.
bool areNamedAfterFiles(std::span<const Entry> entries);

/// `batchLevel` is a depth, from 0, whose component is a batch whatever it is called. Some suffixes of media files
/// are also names of modules, as in `decoder.ppm`, and count only with `namedAfterFiles`.
PathReading readPath(std::span<const std::string> path, std::optional<size_t> batchLevel, bool namedAfterFiles);

/// Labels, token ids and the like.
bool namesSideData(std::string_view component);

/// Whether bare numbers below this component are surely layers, as in `features/3`.
bool holdsNumberedLayers(std::string_view component);

} // namespace calibscope
