#include "core/system/child_process.h"

#include "core/base/error.h"

#include <fmt/core.h>

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

namespace calibscope {
namespace {

constexpr size_t longestReply = size_t{256} << 20;

int spawn(std::vector<std::string>& command, int socket, pid_t& process)
{
    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (std::string& word : command)
        arguments.push_back(word.data());
    arguments.push_back(nullptr);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, socket, STDOUT_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    const int code = posix_spawnp(&process, arguments[0], &actions, &attributes, arguments.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

} // namespace

ChildProcess::ChildProcess(std::vector<std::string> command)
{
    // A socket rather than pipes, because writing to one whose reader has died need not raise SIGPIPE.
    std::array<int, 2> ends{};
    int code = ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0 ? 0 : errno;
    if (code == 0) {
        code = spawn(command, ends[1], m_process);
        ::close(ends[1]);
        m_socket = ends[0];
        if (code != 0)
            ::close(m_socket);
    }
    if (code != 0) {
        throw Error(Cause::Unreadable,
                    fmt::format("{} cannot be started: {}", command[0], std::generic_category().message(code)));
    }
}

ChildProcess::~ChildProcess()
{
    ::kill(-m_process, SIGKILL);
    ::waitpid(m_process, nullptr, 0);
    ::close(m_socket);
}

ChildProcess::Reply ChildProcess::exchange(std::string_view request, std::chrono::milliseconds timeout,
                                           const std::stop_token& stop) const
{
    const auto deadline = std::chrono::steady_clock::now() + timeout;
    std::string received;
    while (!received.ends_with('\n')) {
        if (stop.stop_requested())
            throw Cancelled{};
        if (std::chrono::steady_clock::now() > deadline)
            return {.timedOut = true};
        pollfd watched{m_socket, static_cast<short>(request.empty() ? POLLIN : POLLOUT), 0};
        if (::poll(&watched, 1, 20) <= 0)
            continue;
        std::array<char, 65536> buffer;
        const ssize_t count = request.empty()
                                  ? ::recv(m_socket, buffer.data(), buffer.size(), MSG_DONTWAIT)
                                  : ::send(m_socket, request.data(), request.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
        if (count < 0 && (errno == EAGAIN || errno == EINTR))
            continue;
        if (count <= 0 || received.size() > longestReply)
            return {};
        if (request.empty())
            received.append(buffer.data(), static_cast<size_t>(count));
        else
            request.remove_prefix(static_cast<size_t>(count));
    }
    return {std::move(received)};
}

} // namespace calibscope
