#include "core/base/text.h"

#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <optional>

namespace calibscope {
namespace {

bool isDigit(char c)
{
    return c >= '0' && c <= '9';
}

/// Removes a leading run of digits and returns it without its leading zeros.
std::string_view takeNumber(std::string_view& text)
{
    const auto length = static_cast<size_t>(std::ranges::find_if_not(text, isDigit) - text.begin());
    std::string_view number = text.substr(0, length);
    text.remove_prefix(length);
    number.remove_prefix(std::min(number.find_first_not_of('0'), number.size()));
    return number;
}

struct Character {
    utf8proc_int32_t code;
    size_t length;
};

/// The character that non-empty `text` starts with, if it is well-formed UTF-8.
std::optional<Character> firstCharacter(std::string_view text)
{
    utf8proc_int32_t code = 0;
    const auto length =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
    return length > 0 ? std::optional(Character{code, static_cast<size_t>(length)}) : std::nullopt;
}

bool isControl(utf8proc_int32_t code)
{
    return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

std::string escaped(std::string_view bytes, bool controlsToo)
{
    std::string result;
    while (!bytes.empty()) {
        const auto character = firstCharacter(bytes);
        const size_t length = character ? character->length : 1;
        if (character && !(controlsToo && isControl(character->code)))
            result += bytes.substr(0, length);
        else if (bytes[0] == '\n')
            result += "\\n";
        else if (length == 1)
            result += fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes[0]));
        else
            result += fmt::format("\\u{:04x}", static_cast<unsigned>(character->code));
        bytes.remove_prefix(length);
    }
    return result;
}

} // namespace

bool naturalLess(std::string_view left, std::string_view right)
{
    std::string_view a = left;
    std::string_view b = right;
    while (!a.empty() && !b.empty()) {
        if (isDigit(a[0]) && isDigit(b[0])) {
            const std::string_view x = takeNumber(a);
            const std::string_view y = takeNumber(b);
            if (x != y)
                return x.size() != y.size() ? x.size() < y.size() : x < y;
        } else if (a[0] != b[0]) {
            return a.substr(0, 1) < b.substr(0, 1);
        } else {
            a.remove_prefix(1);
            b.remove_prefix(1);
        }
    }
    return a.empty() && b.empty() ? left < right : a.empty();
}

std::string asciiLower(std::string_view text)
{
    std::string result(text);
    for (char& c : result)
        c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    return result;
}

bool isDigits(std::string_view text)
{
    return !text.empty() && std::ranges::all_of(text, isDigit);
}

std::string_view trimmed(std::string_view text)
{
    constexpr std::string_view blanks = " \t\r\n";
    const size_t first = text.find_first_not_of(blanks);
    return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string> split(std::string_view text, char separator)
{
    std::vector<std::string> parts(1);
    for (const char c : text) {
        if (c == separator)
            parts.emplace_back();
        else
            parts.back() += c;
    }
    return parts;
}

std::string join(std::span<const std::string> parts, std::string_view separator)
{
    std::string result;
    for (size_t i = 0; i < parts.size(); ++i)
        result.append(i > 0 ? separator : "").append(parts[i]);
    return result;
}

std::string validUtf8(std::string_view bytes)
{
    return escaped(bytes, false);
}

std::string printable(std::string_view bytes)
{
    return escaped(bytes, true);
}

std::string spreadsheetText(std::string_view text)
{
    const std::string line = printable(text);
    const std::string_view start = trimmed(line).substr(0, 1);
    return start.find_first_of("=+-@") != std::string_view::npos ? "'" + line : line;
}

size_t displayWidth(std::string_view text)
{
    size_t width = 0;
    while (!text.empty()) {
        const Character character = firstCharacter(text).value_or(Character{'?', 1});
        width += static_cast<size_t>(utf8proc_charwidth(character.code));
        text.remove_prefix(character.length);
    }
    return width;
}

std::string inQuotes(std::string_view text)
{
    constexpr size_t longest = 80;
    return validUtf8(fmt::format("\"{}{}\"", text.substr(0, longest), text.size() > longest ? "…" : ""));
}

std::string listOfNames(std::span<const std::string> names, size_t most)
{
    if (names.size() <= most + 1)
        return join(names, ", ");
    return fmt::format("{} and {} more", join(names.first(most), ", "), names.size() - most);
}

} // namespace calibscope
