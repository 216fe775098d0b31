#pragma once

#include "core/tensors/dataset.h"
#include "core/tensors/hdf5/library.h"

#include <map>
#include <memory>

namespace calibscope::hdf5 {

struct OpenFile {
    Handle handle;
    bool notClosed = false; ///< Its writer is still running, or was killed.
};

/// Opens read-only and without a lock. Throws an Error that names the file and says what it is instead.
OpenFile openFile(const Path& path);

/// The Error for a file whose root cannot be read.
Error damagedFileError(const Path& path);

bool hasHdf5Signature(const InputFile& file);

/// Numbers the files that a listing comes across.
class FileTable {
public:
    /// Throws Error unless `path` is a readable, regular file.
    size_t add(const Path& path);

    /// Finds a file that the file `from` names: beside it, as HDF5 does, or else in the working directory.
    size_t addReferenced(size_t from, const std::string& name);

    const std::vector<DumpFile>& files() const { return m_files; }

private:
    std::vector<DumpFile> m_files;
    std::map<std::pair<uint64_t, uint64_t>, size_t> m_byInode;
};

struct ObjectInfo {
    H5O_type_t type;
    uint64_t address;
};

/// Empty if `path` leads nowhere, or out of the file.
std::optional<ObjectInfo> objectInfo(hid_t location, const std::string& path);

} // namespace calibscope::hdf5
