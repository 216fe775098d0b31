// Where the members of a zip archive lie.
#pragma once

#include "core/system/files.h"

#include <stop_token>
#include <vector>

namespace calibscope::npy {

struct ZipEntry {
    enum class Packing { Stored, Deflated, Other };

    std::string name;
    Packing packing = Packing::Other; ///< Encryption is another, too.
    uint64_t offset = 0;              ///< Of its packed bytes, which lie within the file.
    uint64_t packedSize = 0;
    uint64_t size = 0;
    uint32_t crc = 0;
};

/// In the archive's order, without folders. Throws Error if it is damaged, or if members overlap.
std::vector<ZipEntry> readZipDirectory(const Path& path, const InputFile& file, const std::stop_token& stop);

} // namespace calibscope::npy
