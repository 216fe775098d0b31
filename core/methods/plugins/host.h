#pragma once

#include "core/system/child_process.h"

#include <map>
#include <memory>
#include <mutex>

namespace calibscope {

/// The one Python process that runs a plugin file's methods for all layers, one JSON line at a time. After a crash
/// or a hang it is started afresh. Thread-safe.
class PluginHost {
public:
    PluginHost(Path file, std::chrono::milliseconds timeout) : m_file(std::move(file)), m_timeout(timeout) {}

    /// Starts the process and returns its first line, which lists the methods. Throws Error.
    std::string start(const std::stop_token& stop);

    /// Throws Error if no answer comes. A method that keeps hanging is no longer asked.
    std::string ask(const std::string& method, std::string_view request, const std::stop_token& stop);

private:
    Path m_file;
    std::chrono::milliseconds m_timeout;
    std::timed_mutex m_mutex;
    std::unique_ptr<ChildProcess> m_process;
    std::map<std::string, int> m_hangsInARow;
};

} // namespace calibscope
