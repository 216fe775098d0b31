// Names and other text that came from the user's files.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace calibscope {

/// Orders runs of digits by value, so that `layer2` comes before `layer10`.
bool naturalLess(std::string_view left, std::string_view right);

std::string asciiLower(std::string_view text);
bool isDigits(std::string_view text);
std::string_view trimmed(std::string_view text);
std::vector<std::string> split(std::string_view text, char separator);
std::string join(std::span<const std::string> parts, std::string_view separator);

/// Spells each byte that is not UTF-8 as `\xNN`, which keeps different names different.
std::string validUtf8(std::string_view bytes);

/// Valid UTF-8 on one line: control characters and text-direction overrides are spelled out too.
std::string printable(std::string_view bytes);

/// Makes a name safe for a spreadsheet, which would run one that starts like a formula.
std::string spreadsheetText(std::string_view text);

/// How many terminal columns `printable` text takes.
size_t displayWidth(std::string_view text);

/// In quotation marks, and cut short if it is long.
std::string inQuotes(std::string_view text);

/// "a, b, c and 12 more".
std::string listOfNames(std::span<const std::string> names, size_t most = 3);

} // namespace calibscope
