#include "app/cli/output.h"

#include "core/base/json.h"
#include "core/base/text.h"
#include "core/system/environment.h"

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>

namespace calibscope::cli {
namespace {

/// One very long name should not push every row off the screen.
constexpr size_t widestColumn = 64;

bool write(std::string_view text)
{
    return std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
}

} // namespace

void print(std::string_view text)
{
    if (!write(text)) {
        throw Error(Cause::CannotWrite,
                    fmt::format("The output was not written: {}.", std::generic_category().message(errno)));
    }
}

void complain(std::string_view kind, std::string_view message)
{
    std::fputs(fmt::format("{}: {}\n", kind, printable(message)).c_str(), stderr);
}

void reportError(const Failure& failure, bool json)
{
    complain("error", failure.message);
    if (json)
        write(
            jsonText({{"error", {{"cause", causeCode(failure.cause)}, {"message", validUtf8(failure.message)}}}}));
}

Table::Table(std::vector<std::string> headings)
{
    for (std::string& heading : headings) {
        m_alignRight.push_back(heading.starts_with('>'));
        heading.erase(0, m_alignRight.back() ? 1 : 0);
    }
    m_rows.push_back(std::move(headings));
}

void Table::add(const std::vector<std::string>& cells)
{
    std::ranges::transform(cells, m_rows.emplace_back(cells.size()).begin(), printable);
}

std::string Table::text() const
{
    std::vector<size_t> widths(m_alignRight.size());
    const auto runsOn = [&](const auto& row, size_t column) {
        return row.size() < widths.size() && column + 1 == row.size();
    };
    for (const auto& row : m_rows) {
        for (size_t column = 0; column < row.size() && !runsOn(row, column); ++column) {
            if (const size_t width = displayWidth(row[column]); width <= widestColumn)
                widths[column] = std::max(widths[column], width);
        }
    }
    std::string text;
    for (const auto& row : m_rows) {
        std::string line;
        for (size_t column = 0; column < row.size(); ++column) {
            const std::string padding(widths[column] - std::min(widths[column], displayWidth(row[column])), ' ');
            line +=
                (m_alignRight[column] && !runsOn(row, column) ? padding + row[column] : row[column] + padding) +
                "  ";
        }
        text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    }
    return text;
}

ProgressLine::ProgressLine()
{
    if (!isTerminal(stderr))
        return;
    m_thread = std::jthread([this](const std::stop_token& stop) {
        std::mutex mutex;
        std::condition_variable_any tick;
        std::unique_lock lock(mutex);
        while (!tick.wait_for(lock, stop, std::chrono::milliseconds(200), [&] { return stop.stop_requested(); })) {
            std::fputs(fmt::format("\rreading {:3.0f}%", 100 * m_progress.share()).c_str(), stderr);
        }
        std::fputs("\r\033[K", stderr);
    });
}

} // namespace calibscope::cli
