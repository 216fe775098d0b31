#include "core/system/glob.h"

#include <fnmatch.h>

#include <clocale>

namespace calibscope {

bool globMatches(const std::string& pattern, const std::string& name)
{
    // Names are UTF-8 whatever the user's locale, and `?` stands for a character, not a byte.
    static auto* const utf8 = ::newlocale(LC_ALL_MASK, "C.UTF-8", nullptr);
    auto* const before = ::uselocale(utf8);
    const bool matches = pattern == name || ::fnmatch(pattern.c_str(), name.c_str(), FNM_NOESCAPE) == 0;
    ::uselocale(before);
    return matches;
}

} // namespace calibscope
