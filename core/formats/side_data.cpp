#include "core/formats/side_data.h"

#include "core/base/text.h"
#include "core/formats/import.h"
#include "core/system/text_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

namespace calibscope {
namespace {

template <typename ByName>
void warnOfUnmatched(const ByName& listed, const Path& file, const Dump& dump, const char* code,
                     std::vector<Warning>& warnings)
{
    std::unordered_set<std::string_view> present;
    for (const Layer& layer : dump.layers)
        present.insert(layer.info.name);
    std::vector<std::string> absent;
    for (const auto& [name, value] : listed) {
        if (!present.contains(name))
            absent.push_back(name);
    }
    if (!absent.empty())
        warnings.push_back(unmatchedNames(code, file, std::move(absent), dump));
}

} // namespace

std::optional<double> SideData::harmOf(const std::string& layer) const
{
    const auto found = sensitivity.find(layer);
    return found != sensitivity.end() ? std::optional(found->second) : std::nullopt;
}

SideData loadSideData(const SideFiles& files, const Dump& dump, const SideFiles& dispensable)
{
    SideData side;
    const auto attempt = [&](const Path& file, auto load) -> std::string {
        try {
            if (!file.empty())
                load();
            return "";
        } catch (const Error& error) {
            if (std::ranges::count(dispensable.all(), file) == 0)
                throw;
            side.warnings.push_back(
                {"side_file_failed",
                 {},
                 validUtf8(fmt::format("A file of the project is not used. {}", error.what()))});
            return error.what();
        }
    };
    side.namesFailure = attempt(files.nameMap, [&] {
        parseTextFile(files.nameMap, "a name map",
                      [&](const std::string& text) { side.names = parseNameMap(text); });
        warnOfUnmatched(side.names.names, files.nameMap, dump, "name_map_unmatched", side.warnings);
    });
    attempt(files.sensitivity, [&] {
        parseTextFile(files.sensitivity, "sensitivities",
                      [&](const std::string& text) { side.sensitivity = parseSensitivity(text); });
        warnOfUnmatched(side.sensitivity, files.sensitivity, dump, "sensitivity_unmatched", side.warnings);
    });
    const std::vector<std::string> ids = importIds(files.imports);
    for (size_t i = 0; i < ids.size(); ++i)
        attempt(files.imports[i], [&] {
            side.tables.push_back(importScales(files.imports[i], ids[i], dump, side.names, side.warnings));
        });
    return side;
}

} // namespace calibscope
