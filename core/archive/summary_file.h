// A summary file: the signature and version, a compressed record for each layer, the catalog, and a trailer with
// the catalog's place and a checksum of all before it.
#pragma once

#include "core/archive/catalog.h"
#include "core/summary/summary.h"

#include <mutex>

namespace calibscope::archive {

/// Nothing is at the path until `commit`. All throws Error.
class SummaryWriter {
public:
    /// It writes the oldest version that holds all that the dump records, since an older merge would drop the
    /// rest.
    SummaryWriter(const Path& path, const Dump& dump);

    /// Writes a record, and notes its place in `layer`. Any thread may call it.
    void add(const Summary& summary, StoredLayer& layer);
    void commit(const Catalog& catalog);

private:
    void append(std::string_view bytes);

    std::mutex m_mutex;
    OutputFile m_file;
    uint64_t m_size = 0;
    uint32_t m_checksum = 0;
};

/// Verifies the whole file. Throws an Error that names it.
Catalog readCatalog(const DumpFile& file, const std::stop_token& stop);

/// Throws an Error that names the file and the layer.
Summary readSummary(const DumpFile& file, const StoredLayer& layer);

} // namespace calibscope::archive
