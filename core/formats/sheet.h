// Rows and numbers of a CSV file, as spreadsheets save it in any locale.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace calibscope::sheet {

/// One line's cells, without their quotes and the blanks around them.
std::vector<std::string> cellsOf(std::string_view line, char separator);

/// Which of "." and "," is the decimal mark of a file, and which groups thousands.
class NumberStyle {
public:
    /// Every cell that may hold a fraction comes here before any is parsed.
    void observe(std::string_view cell);

    /// Nothing if it is no finite number, or if it reads like "1.234" and the file has the other decimal mark.
    std::optional<double> fraction(std::string_view cell) const;
    /// For a column of whole numbers, where "1.234" is one with its thousands grouped.
    std::optional<double> wholeNumber(std::string_view cell) const;

private:
    /// How many cells leave no doubt.
    size_t m_points = 0;
    size_t m_commas = 0;
};

} // namespace calibscope::sheet
