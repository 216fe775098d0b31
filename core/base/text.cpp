#include "core/base/text.h"

#include <fmt/core.h>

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
    char32_t code;
    size_t length;
};

/// The character that non-empty `text` starts with, if it is well-formed UTF-8.
std::optional<Character> firstCharacter(std::string_view text)
{
    const auto lead = static_cast<unsigned char>(text[0]);
    if (lead < 0x80)
        return Character{lead, 1};
    const size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
    if (lead < 0xC2 || lead > 0xF4 || text.size() < length)
        return std::nullopt;
    char32_t code = lead & (0x7FU >> length);
    for (const char c : text.substr(1, length - 1)) {
        if ((c & 0xC0) != 0x80)
            return std::nullopt;
        code = code << 6 | (c & 0x3F);
    }
    const bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
    if (overlong || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF))
        return std::nullopt;
    return Character{code, length};
}

bool isControl(char32_t code)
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

void appendUtf8(std::string& text, char32_t code)
{
    const int following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    text += static_cast<char>(following == 0 ? code : 0xFF80U >> following | code >> 6 * following);
    for (int i = following - 1; i >= 0; --i)
        text += static_cast<char>(0x80 | (code >> 6 * i & 0x3F));
}

std::string fromUtf16(std::string_view bytes, bool bigEndian)
{
    const auto unitAt = [&](size_t i) -> char32_t {
        const auto first = static_cast<unsigned char>(bytes[i]);
        const auto second = static_cast<unsigned char>(bytes[i + 1]);
        return bigEndian ? first << 8 | second : second << 8 | first;
    };
    std::string text;
    for (size_t i = 0; i + 1 < bytes.size(); i += 2) {
        char32_t code = unitAt(i);
        if (code >> 10 == 0x36 && i + 3 < bytes.size() && unitAt(i + 2) >> 10 == 0x37) {
            i += 2;
            code = 0x10000 + ((code & 0x3FF) << 10 | (unitAt(i) & 0x3FF));
        }
        appendUtf8(text, code);
    }
    return text;
}

/// The length of the pattern's first element if it accepts the character, else 0.
size_t acceptedLength(std::string_view pattern, char c)
{
    const size_t close = pattern[0] == '[' ? pattern.find(']', 2) : std::string_view::npos;
    if (close == std::string_view::npos)
        return pattern[0] == '?' || pattern[0] == c ? 1 : 0;
    const bool negated = pattern[1] == '!';
    bool found = false;
    for (size_t i = negated ? 2 : 1; i < close; ++i) {
        const char low = pattern[i];
        if (i + 2 < close && pattern[i + 1] == '-')
            i += 2;
        found = found || (c >= low && c <= pattern[i]);
    }
    return found != negated ? close + 1 : 0;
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

bool globMatches(std::string_view pattern, std::string_view name)
{
    if (pattern == name)
        return true;
    // Only the last star is ever retried, which keeps the time quadratic at worst.
    size_t afterStar = std::string_view::npos;
    size_t starEnd = 0;
    size_t p = 0;
    for (size_t n = 0; n < name.size();) {
        if (p < pattern.size() && pattern[p] == '*') {
            afterStar = ++p;
            starEnd = n;
        } else if (const size_t length = p < pattern.size() ? acceptedLength(pattern.substr(p), name[n]) : 0) {
            const auto character = firstCharacter(name.substr(n));
            n += character && pattern[p] != name[n] ? character->length : 1;
            p += length;
        } else if (afterStar != std::string_view::npos) {
            p = afterStar;
            n = ++starEnd;
        } else {
            return false;
        }
    }
    return pattern.find_first_not_of('*', p) == std::string_view::npos;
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

std::string decodeText(std::string_view bytes)
{
    const bool bigEndian = bytes.starts_with("\xFE\xFF") || (bytes.size() > 1 && bytes[0] == 0);
    const bool littleEndian = bytes.starts_with("\xFF\xFE") || (bytes.size() > 1 && bytes[1] == 0);
    std::string text = bigEndian || littleEndian ? fromUtf16(bytes, bigEndian) : std::string(bytes);
    text.erase(0, text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
    return text;
}

size_t displayWidth(std::string_view text)
{
    size_t width = 0;
    while (!text.empty()) {
        const Character character = firstCharacter(text).value_or(Character{'?', 1});
        const auto within = [&](char32_t low, char32_t high) {
            return character.code >= low && character.code <= high;
        };
        const bool wide = within(0x2E80, 0xA4CF) || within(0xAC00, 0xD7A3) || within(0xFF01, 0xFF60) ||
                          within(0x1F300, 0x1FAFF) || within(0x20000, 0x3FFFD);
        width += wide ? 2 : within(0x300, 0x36F) ? 0 : 1;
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
