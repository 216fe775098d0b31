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
    m_points += cell.find('.') != std::string_view::npos ? 1 : 0;
    m_commas += cell.find(',') != std::string_view::npos ? 1 : 0;
}

std::optional<double> NumberStyle::fraction(std::string_view cell) const
{
    const std::optional<char> mark = ambiguousMark(cell);
    if (mark && (mark == '.' ? m_commas : m_points) > 0)
        return std::nullopt;
    return parseTypedNumber(cell);
}

std::optional<double> NumberStyle::wholeNumber(std::string_view cell) const
{
    std::string digits(cell);
    std::erase(digits, '\'');
    // With the file's own decimal mark, "127.000" is 127.
    if (const std::optional<char> mark = ambiguousMark(digits); mark && *mark != (m_commas > m_points ? ',' : '.'))
        std::erase(digits, *mark);
    const std::optional<double> value = parseTypedNumber(digits);
    return value && *value == std::floor(*value) ? value : std::nullopt;
}

} // namespace calibscope::sheet
