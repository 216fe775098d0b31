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
    /// Its thousands may be grouped. Nothing if it is out of bounds, or if "1.000" could be either 1 or 1000.
    std::optional<int> wholeNumber(std::string_view cell, int least, int most) const;

private:
    bool hasOtherMark(char mark) const { return mark == '.' ? m_hasCommas : m_hasPoints; }

    /// In cells that leave no doubt.
    bool m_hasPoints = false;
    bool m_hasCommas = false;
};

} // namespace calibscope::sheet
