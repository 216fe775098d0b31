#include "core/system/text_file.h"

#include "core/base/json_reader.h"
#include "core/base/text.h"

#include <fmt/core.h>

namespace calibscope {

void parseTextFile(const Path& path, std::string_view kind, const std::function<void(const std::string&)>& parse,
                   Cause cause)
{
    constexpr uint64_t largest = uint64_t{256} << 20;
    const InputFile file(path);
    try {
        if (file.stamp().size > largest)
            throw Malformed("it is too large");
        const std::string text = decodeText(file.bytesAt(0, file.stamp().size));
        if (trimmed(text).empty())
            throw Malformed("it is empty");
        if (text.find('\0') != std::string::npos)
            throw Malformed("it is not a text file");
        parse(text);
    } catch (const Malformed& problem) {
        throw Error(cause,
                    validUtf8(fmt::format("{} cannot be read as {}: {}.", path.string(), kind, problem.what())));
    }
}

} // namespace calibscope
