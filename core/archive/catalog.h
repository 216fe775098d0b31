// What a summary file says of its layers, apart from their Summaries.
#pragma once

#include "core/dump/dump.h"

namespace calibscope::archive {

struct StoredLayer {
    LayerInfo info;
    uint64_t order = 0; ///< Its place among all layers of the dump, of which a file may hold only some.
    bool trailingFill = false;
    std::string failure; ///< If set, it has no record. It stays listed, so that a merge cannot miss it.
    uint64_t offset = 0;
    uint64_t size = 0;
    uint64_t originCount = 0; ///< How many of the catalog's origins were searched for it.
};

/// A dump file that went into the summary.
struct Origin {
    std::string name;
    std::string stamp; ///< Its size and time, which tell it from others of that name.

    auto operator<=>(const Origin&) const = default;
};

struct Catalog {
    std::vector<Origin> origins; ///< Sorted.
    std::vector<StoredLayer> layers;
    std::vector<Warning> warnings;
};

std::string catalogText(const Catalog& catalog);
/// Throws Malformed.
Catalog parseCatalog(std::string_view text);

} // namespace calibscope::archive
