#include "core/report/report_plots.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/report/presentation.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace calibscope {
namespace {

std::string label(double x, double y, std::string_view anchor, std::string_view text)
{
    return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor, text);
}

std::string svg(double width, double height, std::string_view content)
{
    return fmt::format(R"(<svg viewBox="0 0 {} {}" role="img">{}</svg>)", width, height, content);
}

} // namespace

std::string escapeHtml(std::string_view text)
{
    std::string escaped;
    for (const char c : printable(text)) {
        if (std::string_view("&<>\"'").find(c) != std::string_view::npos)
            escaped += fmt::format("&#{};", static_cast<int>(c));
        else
            escaped += c;
    }
    return escaped;
}

std::string cssColor(std::string_view methodLabel)
{
    return fmt::format("#{:06x}", methodColor(methodLabel, false));
}

std::string histogramSvg(const LayerResult& result)
{
    constexpr double width = 320;
    constexpr double height = 96;
    const Sketch& sketch = result.sketch;
    if (sketch.range.width() == 0)
        return "<p>No value other than zero.</p>";
    const auto xOf = [&](double value) {
        return 2 + (width - 4) * (value - sketch.range.min) / sketch.range.width();
    };
    const double top = std::log(2.0 * std::ranges::max(sketch.counts));
    const double barWidth = (width - 4) / static_cast<double>(sketch.counts.size());

    std::string outline = fmt::format("M2 {}", height);
    for (const float count : sketch.counts)
        outline += fmt::format("V{:.1f}h{:.2f}",
                               count < 0.5 ? height : height * (1 - 0.95 * std::log(2.0 * count) / top), barWidth);
    std::string content = fmt::format(R"(<path class="bars" d="{}V{}z"/>)", outline, height);
    for (const Candidate& candidate : result.candidates) {
        const bool chosen = &candidate == result.chosen();
        for (const double end : {candidate.range.min, candidate.range.max}) {
            if (candidate.hasNumbers() && candidate.hasRange() && end != 0 && xOf(end) >= 0 && xOf(end) <= width) {
                content += fmt::format(R"(<path d="M{:.1f} 0v{}" stroke="{}" {}><title>{}</title></path>)",
                                       xOf(end), height, cssColor(candidate.label),
                                       chosen ? R"(stroke-width="2.5")" : R"(stroke-dasharray="4 3")",
                                       escapeHtml(candidate.label));
            }
        }
    }
    content += label(0, height + 13, "start", formatNumber(sketch.range.min, 3));
    content += label(width, height + 13, "end", formatNumber(sketch.range.max, 3));
    return svg(width, height + 16, content);
}

std::string sqnrSvg(std::span<const SqnrSeries> series)
{
    constexpr double left = 46;
    constexpr double width = 1000;
    constexpr double height = 200;
    constexpr double ceilingDb = 100;
    const auto shown = [&](double sqnr) { return std::clamp(sqnr, 0.0, ceilingDb); };
    double low = ceilingDb;
    double high = 0;
    for (const SqnrSeries& line : series) {
        for (const std::optional<double> sqnr : line.sqnrDb) {
            if (sqnr) {
                low = std::min(low, 10 * std::floor(shown(*sqnr) / 10));
                high = std::max(high, 10 * std::floor(shown(*sqnr) / 10) + 10);
            }
        }
    }
    if (low >= high)
        return "";
    const auto yOf = [&](double sqnr) { return 8 + height * (high - sqnr) / (high - low); };
    std::string content = label((left + width) / 2, height + 28, "middle", "layers in execution order");
    for (auto level = static_cast<int>(low); level <= high; level += 10) {
        content += fmt::format(R"(<path class="grid" d="M{} {:.1f}H{}"/>)", left, yOf(level), width);
        content += label(left - 6, yOf(level) + 4, "end", fmt::format("{} dB", level));
    }
    for (const SqnrSeries& line : series) {
        std::string path;
        bool joined = false;
        for (size_t i = 0; i < line.sqnrDb.size(); ++i) {
            const auto sqnr = line.sqnrDb[i];
            const double x =
                left + (width - left) * (static_cast<double>(i) + 0.5) / static_cast<double>(line.sqnrDb.size());
            if (sqnr)
                path += fmt::format("{}{:.1f} {:.1f}h0", joined ? 'L' : 'M', x, yOf(shown(*sqnr)));
            joined = sqnr.has_value();
        }
        content += fmt::format(R"(<path class="line" stroke="{}" d="{}"/>)", line.color, path);
    }
    return svg(width, height + 32, content);
}

} // namespace calibscope
