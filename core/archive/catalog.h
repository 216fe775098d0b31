// What a summary file says of its layers, apart from their Summaries.
#pragma once

#include "core/tensors/dump.h"

#include <algorithm>

namespace calibscope::archive {

struct StoredLayer {
    LayerInfo info;
    uint64_t order = 0; ///< Its place among all layers of the dump, of which a file may hold only some.
    bool trailingFill = false;
    std::string failure; ///< If set, it has no record. It stays listed, so that a merge cannot miss it.
    uint64_t offset = 0;
    uint64_t size = 0;
    uint64_t originCount = 0;    ///< How many of the catalog's origins were searched for it.
    std::vector<size_t> lacking; ///< The indices of the others, ascending. Release 0.1 did not record them.

    bool lacks(size_t origin) const { return std::ranges::binary_search(lacking, origin); }
};

struct SampleSpan {
    uint64_t first = 0;
    uint64_t count = 0;

    uint64_t end() const { return first + count; }
};

/// A dump file that went into the summary.
struct Origin {
    std::string name;
    std::string stamp;                 ///< "SIZE TIME INODE", which tells it from others of that name.
    std::string path;                  ///< Absolute, on the machine that read it. Empty in a file of release 0.1.
    std::optional<SampleSpan> samples; ///< The numbers that its samples have in this summary.

    static Origin of(const DumpFile& file);
    /// As in FileStamp.
    int64_t modifiedNs() const;

    bool operator==(const Origin& other) const { return name == other.name && stamp == other.stamp; }
    auto operator<=>(const Origin& other) const
    {
        return std::tie(name, stamp) <=> std::tie(other.name, other.stamp);
    }
};

struct Catalog {
    std::vector<Origin> origins; ///< Sorted.
    std::vector<StoredLayer> layers;
    std::vector<Warning> warnings;
    std::vector<CaptureMark> captures;
    uint64_t mergeDepth = 0; ///< 0 if it was made from dumps, and else one more than that of its deepest input.

    std::optional<size_t> indexOf(const Origin& origin) const;
};

std::string catalogText(const Catalog& catalog);
/// Throws Malformed.
Catalog parseCatalog(std::string_view text);

} // namespace calibscope::archive
