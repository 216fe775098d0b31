// For children that must not outlive this process, nor leave children of their own behind.
#pragma once

#include <cstdint>

namespace calibscope {

/// Call in the child, between fork and exec. It is killed when the thread that started it ends.
void leadProcessGroup();

void killProcessGroup(int64_t leader);

} // namespace calibscope
