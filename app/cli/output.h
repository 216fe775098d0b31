// Results go to standard output and all else to standard error. Users' text never reaches a terminal raw.
#pragma once

#include "core/analysis/job.h"
#include "core/base/error.h"

#include <thread>
#include <vector>

namespace calibscope::cli {

/// Throws Error if the text cannot be written.
void print(std::string_view text);

/// "warning: …" on standard error.
void complain(std::string_view kind, std::string_view message);

/// For an error that ends the command. With `json`, scripts get it on standard output as well.
void reportError(const Failure& failure, bool json);

class Table {
public:
    /// A heading that starts with ">" has its column aligned to the right.
    explicit Table(std::vector<std::string> headings);

    /// A row may be short. Its last cell then runs on without widening its column.
    void add(const std::vector<std::string>& cells);
    std::string text() const;

private:
    std::vector<bool> m_alignRight;
    std::vector<std::vector<std::string>> m_rows;
};

/// Shows a percentage on standard error while it lives, if that is a terminal.
class ProgressLine {
public:
    ProgressLine();

    Progress& progress() { return m_progress; }

private:
    Progress m_progress;
    std::jthread m_thread;
};

} // namespace calibscope::cli
