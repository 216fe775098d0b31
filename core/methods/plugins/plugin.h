#pragma once

#include "core/methods/method.h"
#include "core/system/files.h"

#include <chrono>

namespace calibscope {

constexpr std::chrono::seconds defaultPluginTimeout{20};

/// Runs a Python file and returns the methods that it registers. Call it only with a file that the user has
/// named just now, never with one that a dump or a project mentions. `timeout` is for each layer. Throws Error.
std::vector<Method> loadPlugin(const Path& file, std::chrono::milliseconds timeout = defaultPluginTimeout,
                               const std::stop_token& stop = {});

} // namespace calibscope
