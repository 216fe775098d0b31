#pragma once

#include "core/system/files.h"

#include <vector>

namespace calibscope {

/// The float model that a dump came from, and the data to run it on. It names no program: a project may come from
/// anyone.
struct ModelSource {
    Path file; ///< Empty if the project has no model.
    std::vector<Path> inputs;
    std::vector<Path> heldOut;
    std::optional<uint64_t> batchSize;
    /// How folders of images are prepared. Each is empty for its default.
    std::vector<uint64_t> imageSize; ///< Height and width.
    std::vector<double> imageMean;
    std::vector<double> imageDeviation;

    explicit operator bool() const { return !file.empty(); }
    bool operator==(const ModelSource&) const = default;
};

} // namespace calibscope
