#pragma once

#include "core/system/draft.h"

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>

namespace calibscope {

using Path = std::filesystem::path;

/// Tells a file from every other, and from its own earlier contents.
struct FileStamp {
    uint64_t device = 0;
    uint64_t inode = 0;
    uint64_t size = 0;
    int64_t modifiedNs = 0;

    bool sameFileAs(const FileStamp& other) const { return device == other.device && inode == other.inode; }
    bool operator==(const FileStamp&) const = default;
};

/// Empty if nothing is there.
std::optional<FileStamp> stampOf(const Path& path);

/// A regular file, open for reading and not locked. Any number of threads may read at once.
class InputFile {
public:
    /// Throws Error if the file is missing or unreadable, or is a pipe or device, which could block for ever.
    explicit InputFile(const Path& path);
    ~InputFile();
    InputFile(const InputFile&) = delete;
    InputFile& operator=(const InputFile&) = delete;

    const FileStamp& stamp() const { return m_stamp; }

    /// Returns the number of bytes read, which is short only at the end of the file.
    size_t readAt(uint64_t offset, std::span<std::byte> buffer) const;
    std::string bytesAt(uint64_t offset, size_t count) const;

private:
    Path m_path;
    int m_descriptor;
    FileStamp m_stamp;
};

/// Replaces a file in one step, at `commit`: a full disk or a crash leaves the previous one whole. Throws Error.
class OutputFile {
public:
    explicit OutputFile(Path path);
    ~OutputFile();
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;

    void append(std::string_view bytes);
    void commit();

private:
    Path m_path;
    Path m_target;                ///< Where `m_path` leads, if it is a link.
    std::optional<Draft> m_draft; ///< Empty for a device or a pipe, which is written to and never replaced.
    int m_descriptor = -1;
};

/// Throws the Error that an OutputFile would, as far as permissions tell. It creates nothing.
void requireWritable(const Path& path);

void writeAtomically(const Path& path, std::string_view content);

} // namespace calibscope
