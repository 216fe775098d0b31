#include "core/formats/sheet.h"

#include "core/base/numbers.h"
#include "core/base/text.h"

#include <csv.h>

#include <cmath>

namespace calibscope::sheet {
namespace {

/// The mark in "1.234" or "-32,767", which may group thousands as well as start the decimals.
std::optional<char> ambiguousMark(std::string_view cell)
{
    cell.remove_prefix(cell.starts_with('-') || cell.starts_with('+') ? 1 : 0);
    const size_t mark = cell.find_first_of(".,");
    const bool mayGroup = mark <= 3 && cell.size() == mark + 4 && cell[0] != '0' &&
                          isDigits(cell.substr(0, mark)) && isDigits(cell.substr(mark + 1));
    return mayGroup ? std::optional(cell[mark]) : std::nullopt;
}

} // namespace

std::vector<std::string> cellsOf(std::string_view line, char separator)
{
    const auto collect = [](void* text, size_t size, void* cells) {
        static_cast<std::vector<std::string>*>(cells)->emplace_back(
            std::string_view(static_cast<char*>(text), size));
    };
    std::vector<std::string> cells;
    csv_parser parser{};
    csv_init(&parser, 0);
    csv_set_delim(&parser, static_cast<unsigned char>(separator));
    csv_set_blk_size(&parser, line.size() + 1);
    csv_parse(&parser, line.data(), line.size(), collect, nullptr, &cells);
    csv_fini(&parser, collect, nullptr, &cells);
    csv_free(&parser);
    return cells;
}

void NumberStyle::observe(std::string_view cell)
{
    if (ambiguousMark(cell) || !parseTypedNumber(cell))
        return;
    m_hasPoints |= cell.find('.') != std::string_view::npos;
    m_hasCommas |= cell.find(',') != std::string_view::npos;
}

std::optional<double> NumberStyle::fraction(std::string_view cell) const
{
    const std::optional<char> mark = ambiguousMark(cell);
    if (mark && hasOtherMark(*mark))
        return std::nullopt;
    return parseTypedNumber(cell);
}

std::optional<int> NumberStyle::wholeNumber(std::string_view cell, int least, int most) const
{
    const auto fitting = [&](const std::string& text) {
        const std::optional<double> value = parseTypedNumber(text);
        const bool fits = value && *value == std::floor(*value) && *value >= least && *value <= most;
        return fits ? std::optional(static_cast<int>(*value)) : std::nullopt;
    };
    std::string digits(cell);
    // These only ever group thousands. The last is the no-break space of Windows' code pages.
    for (const std::string_view blank : {" ", "'", "’", "\u00a0", "\u202f", "\xa0"}) {
        if (const size_t at = digits.find(blank);
            at != std::string::npos && at + blank.size() + 3 == digits.size())
            digits.erase(at, blank.size());
    }
    const std::optional<int> plain = fitting(digits);
    const std::optional<char> mark = ambiguousMark(digits);
    if (!mark)
        return plain;
    std::erase(digits, *mark);
    const std::optional<int> grouped = fitting(digits);
    if (plain && grouped)
        return hasOtherMark(*mark) ? grouped : std::nullopt;
    return plain ? plain : grouped;
}

} // namespace calibscope::sheet
