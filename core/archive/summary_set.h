#pragma once

#include "core/archive/sample_numbering.h"
#include "core/archive/summary_file.h"

namespace calibscope::archive {

/// Summary files, seen as the one that their dumps together would give. Immutable; it holds no file open, and
/// reads a layer when it is asked for.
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
        uint64_t shift = 0; ///< Added to the numbers of its file's map, to put it after an earlier piece.
    };

    /// For each origin of each file, its index in the catalog.
    using OriginIndices = std::vector<std::vector<size_t>>;

    OriginIndices mergeOrigins(std::span<const Catalog> catalogs);
    void mergeNotes(std::span<const Catalog> catalogs);
    void addLayer(std::vector<Piece> pieces);
    void traceOrigins(const OriginIndices& indices);

    std::vector<DumpFile> m_files;
    Catalog m_catalog;
    SampleNumbering m_numbering;
    std::vector<std::vector<Piece>> m_pieces; ///< Of each layer.
};

} // namespace calibscope::archive
