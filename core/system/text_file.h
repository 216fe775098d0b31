// The one way in for the text files that users give us.
#pragma once

#include "core/base/error.h"
#include "core/system/files.h"

#include <functional>

namespace calibscope {

/// UTF-8, or UTF-16 with a byte order mark, as UTF-8 without one. Invalid UTF-16 units are skipped.
std::string decodeText(std::string_view bytes);

/// The same for a whole file. Throws Malformed if it is empty or no text.
std::string textFrom(std::string_view bytes);

/// Passes the file's bytes to `parse`. If that throws Malformed, this throws an Error that says "FILE cannot be
/// read as `kind`: …".
void parseFile(const Path& path, std::string_view kind, const std::function<void(const std::string&)>& parse,
               Cause cause = Cause::BadFile);

/// The same with its text.
void parseTextFile(const Path& path, std::string_view kind, const std::function<void(const std::string&)>& parse,
                   Cause cause = Cause::BadFile);

} // namespace calibscope
