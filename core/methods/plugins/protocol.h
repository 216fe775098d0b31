// The JSON lines that pass between us and python/calibscope/plugin_host.py. Nothing that comes back is trusted.
#pragma once

#include "core/methods/method.h"

namespace calibscope {

/// The methods that a greeting lists, without their functions. Throws Error.
std::vector<Method> readGreeting(std::string_view line);

/// The histogram that custom methods get.
LinearBins pluginBins(const Summary& summary);

std::string writeRequest(const std::string& method, const MethodInput& input);

/// Throws Error for a reported failure and for an answer that makes no sense.
Proposal readAnswer(std::string_view line, const Scheme& scheme, const Shape& shape);

} // namespace calibscope
