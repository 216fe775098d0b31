// The table for ONNX Runtime's TensorRT provider, as `write_calibration_table` writes it in calibration.cache and
// in calibration.flatbuffers: each tensor's name, and its threshold as decimal text. We only read it.
#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/base/text_limits.h"
#include "core/formats/scales/common.h"

#include <flatbuffers/flatbuffers.h>
#include <fmt/core.h>

namespace calibscope {
namespace {

std::optional<double> thresholdFrom(std::string_view text)
{
    // That is how NumPy prints an array of one value.
    const bool bracketed = text.starts_with('[') && text.ends_with(']');
    return parseNumber(bracketed ? text.substr(1, text.size() - 2) : text);
}

void addEntry(ScaleRules& rules, std::string_view name, std::string_view value, size_t line)
{
    const auto read = [&] {
        const std::optional<double> threshold = thresholdFrom(value);
        if (!threshold)
            throw Malformed(fmt::format("the threshold of {} must be a finite number with a decimal point, not {}",
                                        name, inQuotes(value)));
        if (*threshold < 0)
            refuse("The file has a negative threshold: ONNX Runtime wrote the greatest value, not the greatest "
                   "magnitude. Import its calibration.json instead");
        return scales::fixedScale(scales::quantizerAtThreshold(*threshold, 8));
    };
    rules.add(validUtf8(name), read, line);
}

struct Entry {
    std::string_view name;
    std::string_view value;
};

/// A name may have blanks in it.
std::optional<Entry> entryOn(std::string_view line)
{
    const size_t blank = line.find_last_of(" \t");
    if (blank == std::string_view::npos)
        return std::nullopt;
    return Entry{trimmed(line.substr(0, blank)), line.substr(blank + 1)};
}

bool looksLikeTable(std::string_view text)
{
    size_t lines = 0;
    size_t fitting = 0;
    scales::forEachLine(text.substr(0, 65536), [&](size_t, std::string_view line) {
        const std::optional<Entry> entry = entryOn(line);
        // It has the same layout, but holds 127 / threshold.
        if (entry && line.find("_param_0 ") != std::string_view::npos)
            throw Malformed("it is a table of ncnn, which is not supported");
        ++lines;
        // After a colon comes a TensorRT scale in hex, which may pass for a decimal number.
        fitting += entry && !entry->name.ends_with(':') && thresholdFrom(entry->value) ? 1 : 0;
    });
    return fitting > 0 && 2 * fitting >= lines;
}

bool readText(const ScaleFile& file, ScaleRules& rules)
{
    if (file.json || !looksLikeTable(file.text))
        return false;
    scales::forEachLine(file.text, [&](size_t number, std::string_view line) {
        if (const std::optional<Entry> entry = entryOn(line))
            addEntry(rules, entry->name, entry->value, number);
        else
            rules.skip(
                fmt::format("line {}", number),
                Malformed(fmt::format("line {} is not a name and a threshold: {}", number, inQuotes(line))));
    });
    return true;
}

// The schema: table KeyValue { key: string; value: string; }  table TrtTable { dict: [KeyValue]; }
constexpr flatbuffers::voffset_t firstField = 4;
constexpr flatbuffers::voffset_t secondField = 6;

struct KeyValue : private flatbuffers::Table {
    const flatbuffers::String* field(flatbuffers::voffset_t place) const
    {
        return GetPointer<const flatbuffers::String*>(place);
    }

    // NOLINTNEXTLINE(readability-identifier-naming): the library calls it by this name.
    bool Verify(flatbuffers::Verifier& verifier) const
    {
        const auto hasText = [&](flatbuffers::voffset_t place) {
            return VerifyOffsetRequired(verifier, place) && verifier.VerifyString(field(place));
        };
        return VerifyTableStart(verifier) && hasText(firstField) && hasText(secondField) && verifier.EndTable();
    }
};

struct TrtTable : private flatbuffers::Table {
    using Entries = flatbuffers::Vector<flatbuffers::Offset<KeyValue>>;

    const Entries* entries() const { return GetPointer<const Entries*>(firstField); }

    // NOLINTNEXTLINE(readability-identifier-naming)
    bool Verify(flatbuffers::Verifier& verifier) const
    {
        return VerifyTableStart(verifier) && VerifyOffsetRequired(verifier, firstField) &&
               verifier.VerifyVector(entries()) && verifier.VerifyVectorOfTables(entries()) && verifier.EndTable();
    }
};

bool readFlatBuffer(const ScaleFile& file, ScaleRules& rules)
{
    flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(file.bytes.data()), file.bytes.size(), 4,
                                   limits::textEntries);
    if (file.bytes.empty() || !verifier.VerifyBuffer<TrtTable>())
        return false;
    for (const KeyValue* entry : *flatbuffers::GetRoot<TrtTable>(file.bytes.data())->entries())
        addEntry(rules, entry->field(firstField)->string_view(), entry->field(secondField)->string_view(), 0);
    return true;
}

} // namespace

ScaleFormat onnxRuntimeTableFormat()
{
    return {.title = "ONNX Runtime calibration table", .extension = "cache", .read = readText};
}

ScaleFormat onnxRuntimeFlatBufferFormat()
{
    return {.title = "ONNX Runtime calibration table", .extension = "flatbuffers", .read = readFlatBuffer};
}

} // namespace calibscope
