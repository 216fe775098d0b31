#include "core/system/files.h"

#include "core/base/error.h"

#include <fmt/core.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace calibscope {
namespace {

std::string systemMessage(int code)
{
    return std::generic_category().message(code);
}

FileStamp stampFrom(const struct stat& status)
{
#ifdef __APPLE__
    const timespec modified = status.st_mtimespec;
#else
    const timespec modified = status.st_mtim;
#endif
    return {static_cast<uint64_t>(status.st_dev), static_cast<uint64_t>(status.st_ino),
            static_cast<uint64_t>(status.st_size), int64_t{modified.tv_sec} * 1'000'000'000 + modified.tv_nsec};
}

[[noreturn]] void throwUnreadable(const Path& path, int code)
{
    if (code == ENOENT || code == ENOTDIR)
        throw Error(Cause::MissingFile, fmt::format("{} does not exist.", path.string()));
    throw Error(Cause::Unreadable, fmt::format("{} cannot be read: {}.", path.string(), systemMessage(code)));
}

[[noreturn]] void throwUnwritable(const Path& path, int code)
{
    throw Error(Cause::CannotWrite, fmt::format("{} was not written: {}.", path.string(), systemMessage(code)));
}

void checkWrite(bool succeeded, const Path& path)
{
    if (!succeeded)
        throwUnwritable(path, errno);
}

/// Where the path leads, if it is a link.
Path targetOf(const Path& path)
{
    std::error_code unresolved;
    Path target = stampOf(path) ? std::filesystem::canonical(path, unresolved) : path;
    if (unresolved)
        throwUnwritable(path, unresolved.value());
    return target;
}

} // namespace

std::optional<FileStamp> stampOf(const Path& path)
{
    struct stat status {};
    return ::stat(path.c_str(), &status) == 0 ? std::optional(stampFrom(status)) : std::nullopt;
}

InputFile::InputFile(const Path& path) : m_path(path)
{
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0)
        throwUnreadable(path, errno);
    if (!S_ISREG(status.st_mode)) {
        throw Error(Cause::Unreadable, fmt::format("{} is {}, not a regular file.", path.string(),
                                                   S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device"));
    }
    m_descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (m_descriptor < 0)
        throwUnreadable(path, errno);
    ::fstat(m_descriptor, &status);
    m_stamp = stampFrom(status);
}

InputFile::~InputFile()
{
    ::close(m_descriptor);
}

size_t InputFile::readAt(uint64_t offset, std::span<std::byte> buffer) const
{
    size_t done = 0;
    while (done < buffer.size()) {
        const ssize_t got =
            ::pread(m_descriptor, buffer.data() + done, buffer.size() - done, static_cast<off_t>(offset + done));
        if (got == 0)
            break;
        if (got > 0)
            done += static_cast<size_t>(got);
        else if (errno != EINTR)
            throwUnreadable(m_path, errno);
    }
    return done;
}

std::string InputFile::bytesAt(uint64_t offset, size_t count) const
{
    std::string bytes(count, '\0');
    bytes.resize(readAt(offset, std::as_writable_bytes(std::span(bytes))));
    return bytes;
}

OutputFile::OutputFile(Path path) : m_path(std::move(path))
{
    requireWritable(m_path);
    struct stat existing {};
    const bool exists = ::stat(m_path.c_str(), &existing) == 0;
    if (exists && !S_ISREG(existing.st_mode)) {
        m_descriptor = ::open(m_path.c_str(), O_WRONLY | O_CLOEXEC);
        checkWrite(m_descriptor >= 0, m_path);
        return;
    }
    m_target = targetOf(m_path);
    m_draft.emplace(m_target.parent_path());
    m_descriptor = ::open(m_draft->path().c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    checkWrite(m_descriptor >= 0, m_path);
    if (exists)
        ::fchmod(m_descriptor, existing.st_mode & 0777);
}

OutputFile::~OutputFile()
{
    if (m_descriptor >= 0)
        ::close(m_descriptor);
}

void OutputFile::append(std::string_view bytes)
{
    while (!bytes.empty()) {
        const ssize_t written = ::write(m_descriptor, bytes.data(), bytes.size());
        checkWrite(written >= 0 || errno == EINTR, m_path);
        bytes.remove_prefix(written > 0 ? static_cast<size_t>(written) : 0);
    }
}

void OutputFile::commit()
{
    checkWrite(!m_draft || ::fsync(m_descriptor) == 0, m_path);
    checkWrite(::close(std::exchange(m_descriptor, -1)) == 0, m_path);
    checkWrite(!m_draft || ::rename(m_draft->path().c_str(), m_target.c_str()) == 0, m_path);
}

void requireWritable(const Path& path)
{
    struct stat existing {};
    const bool exists = ::stat(path.c_str(), &existing) == 0;
    checkWrite(exists ? ::access(path.c_str(), W_OK) == 0 : errno == ENOENT, path);
    if (exists && S_ISDIR(existing.st_mode))
        throwUnwritable(path, EISDIR);
    if (!exists || S_ISREG(existing.st_mode))
        checkWrite(::access((targetOf(path).parent_path() / ".").c_str(), W_OK | X_OK) == 0, path);
}

void writeAtomically(const Path& path, std::string_view content)
{
    OutputFile file(path);
    file.append(content);
    file.commit();
}

} // namespace calibscope
