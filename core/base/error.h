#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace calibscope {

/// Why a file or a layer could not be used. Scripts see these as `causeCode`.
enum class Cause {
    MissingFile,
    Unreadable,
    EmptyFile,
    GitLfsPointer,
    ZipArchive,
    NotHdf5,
    Truncated,
    NotClosed,
    NoLayers,
    OverLimit,
    DamagedChunk,
    UnknownFilter,
    NeedsNewerHdf5,
    FileChanged,
    NoScale,
    BadProject,
    BadFile,
    NeedsDump,
    CannotWrite,
};

std::string_view causeCode(Cause cause);

/// An error kept as a value, for a layer that fails while the others go on.
struct Failure {
    Cause cause = Cause::Unreadable;
    std::string message;
};

/// A problem with the user's files. The message is a sentence fit to show as it is.
class Error : public std::runtime_error {
public:
    Error(Cause cause, const std::string& message) : std::runtime_error(message), m_cause(cause) {}

    Cause cause() const { return m_cause; }
    Failure failure() const { return {m_cause, what()}; }

private:
    Cause m_cause;
};

/// For a method that cannot serve this scheme or this data. The reason takes the place of its numbers.
[[noreturn]] inline void refuse(const std::string& reason)
{
    throw Error(Cause::NoScale, reason);
}

/// A request that makes no sense whatever the data, such as an unknown method.
class UsageError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Unwinds a job whose stop token fired. It is no std::exception, so that error handlers let it pass.
struct Cancelled {};

} // namespace calibscope
