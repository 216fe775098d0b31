#include "core/system/text_file.h"

#include "core/base/json_reader.h"
#include "core/base/text.h"
#include "core/base/text_limits.h"

#include <fmt/core.h>
#include <iconv.h>

namespace calibscope {

namespace {

struct Decoded {
    std::string text;
    bool whole = true;
};

Decoded decode(std::string_view bytes)
{
    if (!bytes.starts_with("\xFF\xFE") && !bytes.starts_with("\xFE\xFF"))
        return {std::string(bytes.substr(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0))};
    std::string input(bytes);
    std::string text(2 * bytes.size(), '\0');
    char* from = input.data();
    char* to = text.data();
    size_t unread = input.size();
    size_t room = text.size();
    iconv_t converter = ::iconv_open("UTF-8", "UTF-16");
    bool whole = true;
    for (; ::iconv(converter, &from, &unread, &to, &room) == SIZE_MAX && unread >= 2; from += 2, unread -= 2)
        whole = false;
    ::iconv_close(converter);
    text.resize(text.size() - room);
    return {std::move(text), whole && unread == 0};
}

} // namespace

std::string decodeText(std::string_view bytes)
{
    return decode(bytes).text;
}

std::string textFrom(std::string_view bytes)
{
    auto [text, whole] = decode(bytes);
    if (!whole)
        throw Malformed("it starts as UTF-16 but is not valid UTF-16");
    if (trimmed(text).empty())
        throw Malformed("it is empty");
    if (text.find('\0') != std::string::npos)
        throw Malformed("it is not a text file, or is UTF-16 without a byte order mark. Save it as UTF-8");
    return std::move(text);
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
