#pragma once

#include "core/system/files.h"

#include <chrono>
#include <stop_token>
#include <string>
#include <vector>

namespace calibscope {

/// A program that answers each line on its standard input with a line on its standard output. It is killed,
/// with its own children, when this object goes.
class ChildProcess {
public:
    /// The first word is sought in PATH. No shell is involved. Throws Error.
    explicit ChildProcess(std::vector<std::string> command);
    ~ChildProcess();
    ChildProcess(const ChildProcess&) = delete;
    ChildProcess& operator=(const ChildProcess&) = delete;

    struct Reply {
        std::optional<std::string> line; ///< Empty if the program ended or timed out.
        bool timedOut = false;
    };

    /// Throws Cancelled soon after a stop is requested.
    Reply exchange(std::string_view request, std::chrono::milliseconds timeout, const std::stop_token& stop) const;

private:
    int m_socket = -1;
    int m_process = -1;
};

} // namespace calibscope
