// TensorRT's calibration cache: a header, then "name: 3ca3d70a", the float32 bits of each scale.
#include "core/base/text.h"
#include "core/formats/scales/common.h"

#include <fmt/core.h>

#include <charconv>

namespace calibscope {
namespace {

constexpr std::string_view usualHeader = "TRT-100300-EntropyCalibration2";

bool isHeader(std::string_view line)
{
    return line.starts_with("TRT-") && split(line, '-').size() >= 3 && line.find(':') == std::string_view::npos;
}

std::string write(const ScaleTable& table, std::string_view header)
{
    const scales::Demands demands(table, "A TensorRT cache");
    demands.noFloat();
    demands.perTensor();
    demands.typeAmong({"int8"});
    demands.zeroPointZero();
    demands.each(
        [](const ScaleEntry& entry) {
            return printable(entry.layer) == entry.layer && trimmed(entry.layer) == entry.layer;
        },
        "a name with control characters or blanks at its ends", "Give them other names in a name map");
    std::string text = std::string(header) + '\n';
    for (const ScaleEntry& entry : table.entries)
        text +=
            fmt::format("{}: {:08x}\n", entry.layer, std::bit_cast<uint32_t>(entry.candidate->quantizer.scale));
    return text;
}

std::string advise(const ScaleTable& table)
{
    std::vector<std::string> withColon;
    for (const ScaleEntry& entry : table.entries) {
        if (entry.layer.find(':') != std::string::npos)
            withColon.push_back(entry.layer);
    }
    return "TensorRT 10.x and older load it, if its first line matches their version and calibrator." +
           (withColon.empty() ? ""
                              : fmt::format(" ONNX Runtime's TensorRT provider misreads names with a colon: {}.",
                                            listOfNames(withColon)));
}

/// Only zero, or a scale below 1e-28, could do with fewer than 8 digits. So fewer mean that the line was cut.
std::optional<float> scaleFrom(std::string_view digits)
{
    uint32_t bits = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), bits, 16);
    const bool whole =
        error == std::errc() && end == digits.data() + digits.size() && (digits.size() == 8 || digits == "0");
    return whole ? std::optional(std::bit_cast<float>(bits)) : std::nullopt;
}

bool read(const ScaleFile& file, ScaleRules& rules)
{
    if (!trimmed(file.text).starts_with("TRT-"))
        return false;
    scales::forEachLine(file.text, [&](size_t number, std::string_view untrimmed) {
        const std::string_view line = trimmed(untrimmed);
        const auto problem = [&] {
            return Malformed(
                fmt::format("line {} is not a name, a colon and 8 hex digits: {}", number, inQuotes(line)));
        };
        const size_t colon = line.rfind(':');
        const auto readScale = [&] {
            const std::optional<float> scale = scaleFrom(trimmed(line.substr(colon + 1)));
            return scale ? scales::fixedScale({scales::wholeGrid({}), *scale}) : throw problem();
        };
        if (colon != std::string_view::npos)
            rules.add(validUtf8(trimmed(line.substr(0, colon))), readScale, number);
        else if (!isHeader(line))
            rules.skip(fmt::format("line {}", number), problem());
    });
    return true;
}

void checkHeader(std::string_view header)
{
    if (!isHeader(header) || printable(header) != header)
        throw UsageError(fmt::format("A TensorRT header looks like {}, not '{}'.", usualHeader, header));
}

} // namespace

ScaleFormat tensorRtFormat()
{
    return {
        "tensorrt",
        "TensorRT cache, 10.x and older",
        "cache",
        write,
        read,
        advise,
        FormatOption{"header", "The cache's first line, as your TensorRT writes it", usualHeader, checkHeader}};
}

} // namespace calibscope
