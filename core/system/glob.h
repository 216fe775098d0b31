#pragma once

#include <string>

namespace calibscope {

/// Shell-style matching with `*`, `?` and `[a-z]`. A name also matches itself, whatever characters it holds.
bool globMatches(const std::string& pattern, const std::string& name);

} // namespace calibscope
