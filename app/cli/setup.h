// From flags to a session. Flags outrank what a project file says.
#pragma once

#include "app/cli/arguments.h"
#include "core/session/session.h"

namespace calibscope::cli {

MethodRegistry registryFor(const Arguments& arguments);

struct GivenProject : Project {
    bool isFromFile = false;
};

/// All that can be settled without the dump. Throws UsageError or Error.
GivenProject projectFor(const Arguments& arguments, const MethodRegistry& methods, std::vector<Warning>& warnings);

/// Opens the project, and applies the flags that need the dump. Throws UsageError or Error.
Session sessionFor(const Arguments& arguments, GivenProject project, const MethodRegistry& methods,
                   std::vector<Warning>& warnings);

/// For each `--layer` that matches nothing, and each `--override` that reaches none of the layers they select.
std::vector<Warning> unmatchedPatterns(const Arguments& arguments, const Session& session);

} // namespace calibscope::cli
