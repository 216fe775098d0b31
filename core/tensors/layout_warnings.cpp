#include "core/tensors/layout_warnings.h"

#include "core/base/text.h"
#include "core/tensors/naming.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace calibscope {
namespace {

std::optional<Warning> ambiguousNumbers(const Listing& listing, const ReadOptions& options)
{
    struct Siblings {
        size_t depth;
        std::string first;
        std::string last;
    };
    std::map<std::string, Siblings> byParent;
    for (const Entry& entry : listing.entries) {
        if (entry.skip || !entry.annotations.name.empty() || listing.inputs[entry.input].sentenceIndex ||
            !entry.batch.empty())
            continue;
        std::string parent;
        for (size_t depth = 0; depth < entry.path.size(); parent += entry.path[depth++] + "/") {
            if (!isDigits(entry.path[depth]) || (depth > 0 && holdsNumberedLayers(entry.path[depth - 1])))
                continue;
            const std::string path = parent + entry.path[depth];
            byParent.try_emplace(parent, Siblings{depth, path}).first->second.last = path;
        }
    }
    for (const auto& [parent, siblings] : byParent) {
        if (siblings.first == siblings.last)
            continue;
        ReadOptions merged = options;
        merged.batchLevel = siblings.depth;
        return Warning{"ambiguous_numbers",
                       {},
                       fmt::format("{} … {} could be layers or batches. They are shown as separate layers.",
                                   siblings.first, siblings.last),
                       merged};
    }
    return std::nullopt;
}

} // namespace

std::vector<Warning> layoutWarnings(const Listing& listing, std::span<const LayerDraft> drafts,
                                    const ReadOptions& options)
{
    std::vector<Warning> warnings;
    const auto warnOfInput = [&](const char* code, bool InputTraits::*trait, std::string_view predicate) {
        const auto input = std::ranges::find_if(listing.inputs, trait);
        if (input != listing.inputs.end()) {
            const std::string file = validUtf8(listing.files[input->file].path.filename().string());
            warnings.push_back({code, {}, fmt::format("{} {}", file, predicate)});
        }
    };
    const auto warnOfLayers = [&](const char* code, auto applies, std::string_view before, std::string_view after,
                                  std::optional<ValueType> readAs = std::nullopt) {
        Warning warning{code};
        for (const LayerDraft& draft : drafts) {
            if (!draft.layer.failure && std::ranges::any_of(draft.entries, applies))
                warning.layers.push_back(draft.layer.info.name);
        }
        if (warning.layers.empty())
            return;
        warning.message = fmt::format("{} {}{}", before, listOfNames(warning.layers), after);
        if (readAs) {
            warning.otherReading = options;
            warning.otherReading->readAs = readAs;
        }
        warnings.push_back(std::move(warning));
    };

    if (auto warning = ambiguousNumbers(listing, options))
        warnings.push_back(std::move(*warning));
    warnOfInput("not_closed", &InputTraits::notClosed,
                "was not closed: its writer is still running or was interrupted. What it flushed is read.");
    warnOfInput("looks_like_weights", &InputTraits::kerasWeights,
                "was saved by Keras, so it probably holds weights, not activations.");
    warnOfLayers(
        "maybe_bfloat16", [](const Entry* entry) { return entry->mayBeBFloat16; }, "The 16-bit integers of",
        " may be the bit patterns of bfloat16 values. They are read as integers.", ValueType::BFloat16);
    warnOfLayers(
        "assumed_bfloat16", [](const Entry* entry) { return entry->typeAssumed; },
        "The unlabelled 2-byte values of", " are read as bfloat16.", ValueType::Float16);
    warnOfLayers(
        "integer_data", [](const Entry* entry) { return isInteger(entry->dataset.type); }, "There are integers in",
        ", which may be quantized already.");
    warnOfLayers(
        "unwritten", [](const Entry* entry) { return entry->dataset.writtenTiles.has_value(); }, "Parts of",
        " were never written. They are not counted.");
    return warnings;
}

} // namespace calibscope
