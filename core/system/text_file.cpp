#include "core/system/text_file.h"

#include "core/base/json_reader.h"
#include "core/base/text.h"
#include "core/base/text_limits.h"

#include <fmt/core.h>

namespace calibscope {

std::string textFrom(std::string_view bytes)
{
    std::string text = decodeText(bytes);
    if (trimmed(text).empty())
        throw Malformed("it is empty");
    if (text.find('\0') != std::string::npos)
        throw Malformed("it is not a text file");
    return text;
}

void parseFile(const Path& path, std::string_view kind, const std::function<void(const std::string&)>& parse,
               Cause cause)
{
    const InputFile file(path);
    try {
        if (file.stamp().size > limits::textBytes)
            throw Malformed(fmt::format("it is too large: the limit is {} MiB", limits::textBytes >> 20));
        parse(file.bytesAt(0, file.stamp().size));
    } catch (const Malformed& problem) {
        throw Error(cause,
                    validUtf8(fmt::format("{} cannot be read as {}: {}.", path.string(), kind, problem.what())));
    }
}

void parseTextFile(const Path& path, std::string_view kind, const std::function<void(const std::string&)>& parse,
                   Cause cause)
{
    parseFile(
        path, kind, [&](const std::string& bytes) { parse(textFrom(bytes)); }, cause);
}

} // namespace calibscope
