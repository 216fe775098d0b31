#pragma once

#include <cstdio>
#include <filesystem>

namespace calibscope {

bool isTerminal(std::FILE* stream);

/// Call before any thread starts.
void setEnvironmentVariable(const char* name, const char* value);

/// Of this thread, and of those that it starts from now on.
void lowerThreadPriority();

/// Holds the samples and the Python package: `share/calibscope` beside the program's `bin`.
std::filesystem::path resourceFolder();

} // namespace calibscope
