#include "core/system/environment.h"

#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>

namespace calibscope {

bool isTerminal(std::FILE* stream)
{
    return ::isatty(::fileno(stream)) != 0;
}

void setEnvironmentVariable(const char* name, const char* value)
{
    ::setenv(name, value, 1);
}

void lowerThreadPriority()
{
    // On Linux each thread has a nice value of its own.
    ::setpriority(PRIO_PROCESS, 0, ::getpriority(PRIO_PROCESS, 0) + 10);
}

std::filesystem::path resourceFolder()
{
    std::error_code unknown;
    const auto program = std::filesystem::read_symlink("/proc/self/exe", unknown);
    return program.parent_path().parent_path() / "share" / "calibscope";
}

} // namespace calibscope
