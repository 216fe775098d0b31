// Our CSV, also after a spreadsheet has sorted it, moved its columns and saved it in its own way.
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/formats/scales/common.h"
#include "core/formats/sheet.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace calibscope {
namespace {

struct Header {
    size_t line;
    char separator;
    std::vector<std::string> columns; ///< In lower case.

    size_t find(std::string_view name) const
    {
        return static_cast<size_t>(std::ranges::find(columns, name) - columns.begin());
    }
    bool has(std::string_view name) const { return find(name) < columns.size(); }
};

/// A title or a line such as `sep=;` may come before it.
std::optional<Header> findHeader(std::string_view text)
{
    std::optional<Header> found;
    scales::forEachLine(text.substr(0, 65536), [&](size_t number, std::string_view line) {
        for (const char separator : found ? "" : std::string_view(",;\t|")) {
            Header header{number, separator, sheet::cellsOf(asciiLower(line), separator)};
            for (std::string& column : header.columns) {
                column = trimmed(column);
                std::ranges::replace(column, ' ', '_');
            }
            if (header.has("layer") && header.has("scale"))
                found = std::move(header);
        }
    });
    return found;
}

struct Line {
    size_t number;
    std::string_view text;
};

/// All that can fail throws Malformed.
class Row {
public:
    Row(const Header& header, const sheet::NumberStyle& style, Line line)
        : m_header(header),
          m_style(style),
          m_line(line.number),
          m_cells(sheet::cellsOf(line.text, header.separator))
    {}

    bool isEmpty() const { return std::ranges::all_of(m_cells, &std::string::empty); }
    bool repeatsHeader() const
    {
        return asciiLower(text("layer")) == "layer" && asciiLower(text("scale")) == "scale";
    }

    std::string_view text(std::string_view column) const
    {
        return m_header.has(column) && m_header.find(column) < m_cells.size() ? m_cells[m_header.find(column)]
                                                                              : std::string_view();
    }

    std::string layer() const
    {
        const std::string_view name = text("layer");
        // The export put the apostrophe there, so that a spreadsheet does not run the name.
        return validUtf8(name.starts_with('\'') && spreadsheetText(name.substr(1)) == name ? name.substr(1)
                                                                                           : name);
    }

    int integer(std::string_view column, int least, int most) const
    {
        const std::optional<int> value = m_style.wholeNumber(text(column), least, most);
        if (!value)
            reject(column, least == most ? std::to_string(least)
                                         : fmt::format("a whole number from {} to {}", least, most));
        return *value;
    }

    Grid grid() const
    {
        const auto extra = std::span(m_cells).subspan(std::min(m_cells.size(), m_header.columns.size()));
        // As with decimal commas in a file of commas.
        if (!std::ranges::all_of(extra, &std::string::empty))
            throw Malformed(fmt::format("line {} has more cells than the header", m_line));
        try {
            return scales::storedGrid(parseNumberType(asciiLower(trimmed(text("type")))),
                                      [&](const char* key, int least, int most) {
                                          return text(key).empty() ? least : integer(key, least, most);
                                      });
        } catch (const UsageError&) {
            reject("type", "a type such as int8");
        }
    }

    Quantizer quantizer() const
    {
        const Grid codes = grid();
        const std::optional<double> scale = m_style.fraction(text("scale"));
        if (!scale)
            reject("scale", "a number, with the file's decimal mark and no thousands separator");
        return {codes, toFloat(*scale), integer("zero_point", codes.qmin, codes.qmax)};
    }

    /// Whoever edits the range and not the scale should learn that it had no effect.
    bool contradicts(const Proposal& proposal) const
    {
        const std::optional<double> min = m_style.fraction(text("min"));
        const std::optional<double> max = m_style.fraction(text("max"));
        const double peak = min && max ? Range{*min, *max}.peak() : 0;
        int exponent = 0;
        const bool wasRounded = std::frexp(proposal.quantizer.scale, &exponent) == 0.5F;
        const double slack = proposal.quantizer.scale + proposal.range.peak() * (wasRounded ? 1 : 0.02);
        return peak > 0 && std::abs(peak - proposal.range.peak()) > slack;
    }

    Granularity granularity() const
    {
        try {
            return {text("axis").empty() ? std::nullopt : std::optional(integer("axis", -64, 63)),
                    text("block").empty() ? std::vector<uint64_t>() : parseBlock(text("block"))};
        } catch (const UsageError&) {
            reject("block", "a shape such as 32 or 2x4");
        }
    }

private:
    [[noreturn]] void reject(std::string_view column, std::string_view wanted) const
    {
        throw Malformed(
            fmt::format("in line {}, {} must be {}, not {}", m_line, column, wanted, inQuotes(text(column))));
    }

    const Header& m_header;
    const sheet::NumberStyle& m_style;
    size_t m_line;
    std::vector<std::string> m_cells;
};

ScaleRule tensorRule(const Row& row)
{
    if (row.grid().type == keptFloat)
        return scales::staysFloat();
    Proposal proposal = scales::proposalOf(row.quantizer());
    requireScale(proposal.quantizer.scale);
    // As in 1.87E-05.
    if (row.text("scale").find("E-") == 4)
        proposal.notes.emplace_back("The scale has only three digits. A spreadsheet may have rounded it.");
    if (row.contradicts(proposal))
        proposal.notes.emplace_back(
            "The file's min and max do not fit its scale. Only the scale and zero point are read.");
    return [proposal](const Scheme&) { return proposal; };
}

/// A row for each channel or block, in any order.
ScaleRule groupRule(const Header& header, const sheet::NumberStyle& style, std::span<const Line> lines)
{
    const Row first(header, style, lines[0]);
    const Grid grid = first.grid();
    const Granularity granularity = first.granularity();
    std::vector<Quantizer> quantizers(lines.size());
    std::vector<bool> seen(lines.size());
    for (const Line& line : lines) {
        const Row row(header, style, line);
        const auto index = static_cast<size_t>(row.integer("index", 0, static_cast<int>(lines.size()) - 1));
        quantizers[index] = row.quantizer();
        if (seen[index])
            throw Malformed(fmt::format("line {} repeats the index {}", line.number, index));
        if (quantizers[index].grid != grid || row.granularity() != granularity)
            throw Malformed(
                fmt::format("lines {} and {} differ in type, axis or block", lines[0].number, line.number));
        seen[index] = true;
    }
    if (!granularity.perTensor())
        return scales::fixedScales(granularity, quantizers);
    // Release 0.1 wrote neither of those columns.
    return [quantizers](const Scheme& scheme) {
        return (scheme.granularity.perTensor() ? scales::channelsWithoutAxis()
                                               : scales::fixedScales(scheme.granularity, quantizers))(scheme);
    };
}

} // namespace

bool readCsv(const ScaleFile& file, ScaleRules& rules)
{
    const std::optional<Header> header = file.json ? std::nullopt : findHeader(file.text);
    if (!header)
        return false;
    for (const std::string_view column : {"layer", "type", "scale", "zero_point"}) {
        if (const auto count = std::ranges::count(header->columns, column); count != 1)
            throw Malformed(fmt::format("its header in line {} {} the column {}", header->line,
                                        count == 0 ? "lacks" : "repeats", column));
    }

    sheet::NumberStyle style;
    const auto forEachRow = [&](const std::function<void(const Row&, Line)>& take) {
        scales::forEachLine(file.text, [&](size_t number, std::string_view text) {
            if (const Row row(*header, style, {number, text});
                number > header->line && !row.isEmpty() && !row.repeatsHeader())
                take(row, {number, text});
        });
    };
    forEachRow([&](const Row& row, Line) { style.observe(row.text("scale")); });

    std::map<std::string, std::vector<Line>> grouped;
    forEachRow([&](const Row& row, Line line) {
        if (row.layer().empty())
            rules.skip(fmt::format("line {}", line.number),
                       Malformed(fmt::format("line {} names no layer", line.number)));
        else if (row.text("index").empty())
            rules.add(
                row.layer(), [&] { return tensorRule(row); }, line.number);
        else
            grouped[row.layer()].push_back(line);
    });
    for (const auto& [layer, lines] : grouped)
        rules.add(
            layer, [&] { return groupRule(*header, style, lines); }, lines[0].number);
    return true;
}

} // namespace calibscope
