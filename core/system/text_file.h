// The one way in for the text files that users give us.
#pragma once

#include "core/base/error.h"
#include "core/system/files.h"

#include <functional>

namespace calibscope {

/// Passes the file's content to `parse` as UTF-8, however an editor saved it. If that throws Malformed, this
/// throws an Error that says "FILE cannot be read as `kind`: …".
void parseTextFile(const Path& path, std::string_view kind, const std::function<void(const std::string&)>& parse,
                   Cause cause = Cause::BadFile);

} // namespace calibscope
