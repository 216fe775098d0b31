// One row for each scale, as RFC 4180 has it.
#include "core/base/text.h"
#include "core/formats/formats.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace calibscope {
namespace {

std::string field(std::string_view text)
{
    std::string safe = spreadsheetText(text);
    // A semicolon separates fields where the decimal mark is a comma.
    if (safe.find_first_of(",;\" ") == std::string::npos)
        return safe;
    return '"' + join(split(safe, '"'), "\"\"") + '"';
}

/// Nine digits. A spreadsheet saves a number that it read with an exponent with only three, so there is none.
std::string scaleCell(float scale)
{
    if (scale >= 1e-4F || scale < 1e-12F)
        return fmt::format("{:.9g}", scale);
    return fmt::format("{:.{}f}", scale, 8 - static_cast<int>(std::floor(std::log10(double{scale}))));
}

std::string granularityCells(const Candidate* candidate)
{
    const Granularity granularity =
        candidate && candidate->regions ? candidate->regions->granularity : Granularity{};
    return fmt::format(",{},{}", granularity.axis ? std::to_string(*granularity.axis) : "",
                       blockText(granularity.block));
}

std::string write(const ScaleTable& table, std::string_view)
{
    const bool hasRegions = std::ranges::any_of(
        table.entries, [](const ScaleEntry& entry) { return entry.candidate && entry.candidate->regions; });
    std::string text =
        fmt::format("layer,type,qmin,qmax,symmetric,method,min,max,scale,zero_point,sqnr_db,clipped,index{}\r\n",
                    hasRegions ? ",axis,block" : "");
    for (const ScaleEntry& entry : table.entries) {
        const Candidate* candidate = entry.candidate;
        const std::string ending = (hasRegions ? granularityCells(candidate) : "") + "\r\n";
        if (!candidate) {
            text += field(entry.layer) + ",float,,,,,,,,,,," + ending;
            continue;
        }
        const auto sqnr = candidate->metrics.sqnrDb();
        const auto addRow = [&](Range range, const Quantizer& quantizer, const std::string& index) {
            text += fmt::format(
                "{},{},{},{},{},{},{:.9g},{:.9g},{},{},{},{:.6g},{}{}", field(entry.layer),
                nameOf(quantizer.grid.type), quantizer.grid.qmin, quantizer.grid.qmax, entry.isSymmetric(),
                field(candidate->label), range.min, range.max, scaleCell(quantizer.scale), quantizer.zeroPoint,
                sqnr ? fmt::format("{:.3f}", *sqnr) : "", candidate->metrics.clipped, index, ending);
        };
        if (!candidate->regions)
            addRow(candidate->range, candidate->quantizer, "");
        for (size_t i = 0; candidate->regions && i < candidate->regions->ranges.size(); ++i)
            addRow(candidate->regions->ranges[i], candidate->regions->quantizers[i], std::to_string(i));
    }
    return text;
}

} // namespace

ScaleFormat csvFormat()
{
    return {"csv", "Spreadsheet", "csv", write, readCsv};
}

} // namespace calibscope
