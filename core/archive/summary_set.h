#pragma once

#include "core/archive/summary_file.h"

namespace calibscope::archive {

/// Summary files, seen as the one that their dumps together would give. Samples are numbered through the files in
/// the order given. Immutable; it holds no file open, and reads a layer when it is asked for.
class SummarySet {
public:
    /// Throws Error if any file is damaged.
    SummarySet(std::span<const Path> paths, const std::stop_token& stop);

    const std::vector<DumpFile>& files() const { return m_files; }
    /// Its layers have no records of their own: see `read`.
    const Catalog& catalog() const { return m_catalog; }

    /// Throws Error.
    Summary read(size_t layer) const;

private:
    struct Piece {
        size_t file;
        StoredLayer stored;
        uint64_t firstSample = 0;
    };

    struct Shard;
    void addLayer(std::vector<Piece> pieces, std::span<const Shard> shards);
    void warnOfOverlap(std::span<const Shard> shards);

    std::vector<DumpFile> m_files;
    Catalog m_catalog;
    std::vector<std::vector<Piece>> m_pieces; ///< Of each layer.
};

} // namespace calibscope::archive
