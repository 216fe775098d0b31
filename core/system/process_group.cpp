#include "core/system/process_group.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

namespace calibscope {

void leadProcessGroup()
{
    ::setpgid(0, 0);
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
}

void killProcessGroup(int64_t leader)
{
    if (leader > 1)
        ::kill(-static_cast<pid_t>(leader), SIGKILL);
}

} // namespace calibscope
