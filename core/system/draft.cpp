#include "core/system/draft.h"

#include <fmt/core.h>

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <mutex>
#include <random>

namespace calibscope {
namespace {

/// Whoever takes a name out of its slot owns it, so the handler never reads one that another thread has freed.
std::array<std::atomic<char*>, 16> liveNames;

void removeDraftsAndEnd(int number)
{
    for (std::atomic<char*>& slot : liveNames) {
        if (const char* name = slot.exchange(nullptr))
            ::unlink(name);
    }
    // The parent must still see that the signal ended the process.
    std::signal(number, SIG_DFL);
    std::raise(number);
}

void handleEndingSignals()
{
    for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGXCPU, SIGXFSZ}) {
        struct sigaction action {};
        // One that is ignored, as under nohup, stays so.
        if (::sigaction(number, nullptr, &action) != 0 || action.sa_handler != SIG_DFL)
            continue;
        action.sa_handler = removeDraftsAndEnd;
        sigfillset(&action.sa_mask);
        ::sigaction(number, &action, nullptr);
    }
}

} // namespace

Draft::Draft(const std::filesystem::path& folder)
    : m_path(folder / fmt::format(".calibscope-{:08x}{:08x}.tmp", std::random_device{}(), std::random_device{}()))
{
    static std::once_flag handled;
    std::call_once(handled, handleEndingSignals);
    char* name = ::strdup(m_path.c_str());
    for (std::atomic<char*>& slot : liveNames) {
        if (char* vacant = nullptr; slot.compare_exchange_strong(vacant, name)) {
            m_slot = &slot;
            return;
        }
    }
    std::free(name);
}

Draft::~Draft()
{
    ::unlink(m_path.c_str());
    if (m_slot)
        std::free(m_slot->exchange(nullptr));
}

} // namespace calibscope
