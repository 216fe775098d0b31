// The rules for calling HDF5: one owner for each handle, one lock, and errors as exceptions.
#pragma once

#include "core/base/error.h"

#include <hdf5.h>

#include <mutex>
#include <utility>

namespace calibscope::hdf5 {

/// Held around every call, since not every build of HDF5 is thread-safe. It nests. It also sets the library up,
/// and stops it from printing its error stack.
class Lock {
public:
    Lock();

private:
    std::lock_guard<std::recursive_mutex> m_guard;
};

class Handle {
public:
    Handle() = default;
    /// Takes over `id`, which may be the negative result of a failed call.
    explicit Handle(hid_t id) : m_id(id) {}
    Handle(Handle&& other) noexcept : m_id(std::exchange(other.m_id, H5I_INVALID_HID)) {}
    Handle& operator=(Handle&& other) noexcept
    {
        std::swap(m_id, other.m_id);
        return *this;
    }
    ~Handle();

    bool isValid() const { return m_id >= 0; }
    operator hid_t() const { return m_id; }

private:
    hid_t m_id = H5I_INVALID_HID;
};

/// The messages of the call that just failed, innermost first.
class ErrorStack {
public:
    ErrorStack();

    bool mentions(std::string_view words) const { return m_all.find(words) != std::string::npos; }
    const std::string& innermost() const { return m_innermost; }

private:
    std::string m_innermost;
    std::string m_all;
};

/// Throws an Error that completes a sentence about a layer: "it cannot be read (…)."
[[noreturn]] void throwFailure(const ErrorStack& stack = {});

template <typename Status>
Status check(Status status)
{
    if (status < 0)
        throwFailure();
    return status;
}

inline Handle own(hid_t id)
{
    return Handle(check(id));
}

/// For the calls that return a string's length first and its text second.
template <typename Getter>
std::string textFrom(Getter get)
{
    std::string text(static_cast<size_t>(check(get(nullptr, 0))), '\0');
    check(get(text.data(), text.size() + 1));
    return text;
}

/// Access properties that keep the library from following external links. We follow them ourselves, after
/// making sure that they lead to a regular file.
hid_t localAccess();

std::string libraryVersion();

} // namespace calibscope::hdf5
