#include "core/system/files.h"

#include "core/base/error.h"

#include <fmt/core.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>

namespace calibscope {
namespace {

std::string systemMessage(int code)
{
    return std::generic_category().message(code);
}

FileStamp stampFrom(const struct stat& status)
{
    return {static_cast<uint64_t>(status.st_dev), static_cast<uint64_t>(status.st_ino),
            static_cast<uint64_t>(status.st_size), status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

[[noreturn]] void throwUnreadable(const Path& path, int code)
{
    if (code == ENOENT || code == ENOTDIR)
        throw Error(Cause::MissingFile, fmt::format("{} does not exist.", path.string()));
    throw Error(Cause::Unreadable, fmt::format("{} cannot be read: {}.", path.string(), systemMessage(code)));
}

/// Writes and closes. Returns 0 or an errno.
int writeAndClose(int descriptor, std::string_view content, bool sync)
{
    int code = 0;
    while (!content.empty() && code == 0) {
        const ssize_t written = ::write(descriptor, content.data(), content.size());
        if (written >= 0)
            content.remove_prefix(static_cast<size_t>(written));
        else if (errno != EINTR)
            code = errno;
    }
    if (code == 0 && sync && ::fsync(descriptor) != 0)
        code = errno;
    return ::close(descriptor) != 0 && code == 0 ? errno : code;
}

int replaceFile(const Path& path, std::string_view content)
{
    struct stat existing {};
    const bool exists = ::stat(path.c_str(), &existing) == 0;
    if (exists && !S_ISREG(existing.st_mode)) {
        // A device or a pipe is written to, never replaced.
        const int descriptor = ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
        return descriptor < 0 ? errno : writeAndClose(descriptor, content, false);
    }
    if (exists && ::access(path.c_str(), W_OK) != 0)
        return errno;

    std::error_code unresolved;
    const Path target = exists ? std::filesystem::canonical(path, unresolved) : path;
    if (unresolved)
        return unresolved.value();
    const Path draft = target.parent_path() / fmt::format(".calibscope-{:08x}.tmp", std::random_device{}());
    const int descriptor = ::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return errno;
    if (exists)
        ::fchmod(descriptor, existing.st_mode & 0777);
    int code = writeAndClose(descriptor, content, true);
    if (code == 0 && ::rename(draft.c_str(), target.c_str()) != 0)
        code = errno;
    if (code != 0)
        ::unlink(draft.c_str());
    return code;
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

void writeAtomically(const Path& path, std::string_view content)
{
    if (const int code = replaceFile(path, content))
        throw Error(Cause::CannotWrite,
                    fmt::format("{} was not written: {}.", path.string(), systemMessage(code)));
}

} // namespace calibscope
