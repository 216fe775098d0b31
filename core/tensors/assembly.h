// Which datasets make up which layer.
#pragma once

#include "core/tensors/dump.h"

namespace calibscope {

/// A layer whose parts are known, but not yet how they fit together.
struct LayerDraft {
    Layer layer;
    std::vector<const Entry*> entries; ///< Those that the parts come from, in the same order.
    bool partsAreSamples = true;
};

struct Assembly {
    std::vector<LayerDraft> drafts; ///< In display order.
    std::vector<Skipped> skipped;
    bool namedAfterFiles = false; ///< See `readPath`.
};

/// The drafts point into `listing`, whose entries are sorted and get their last reasons to be skipped.
Assembly assembleLayers(Listing& listing, const ReadOptions& options);

} // namespace calibscope
