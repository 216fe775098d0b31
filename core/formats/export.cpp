#include "core/formats/export.h"

#include "core/formats/scales/common.h"

#include <fmt/core.h>

#include <deque>

namespace calibscope {

Export exportScales(ScaleTable table, const ScaleFormat& format, const NameMap& map, std::string_view option)
{
    const auto refused = [](const std::string& reason) {
        return Error(Cause::NoScale, "Nothing was exported. " + reason);
    };
    if (!map.failure.empty())
        throw refused("The name map is needed: " + map.failure);
    std::erase_if(table.entries, [&](const ScaleEntry& entry) { return !map.deployed(entry.layer); });
    if (table.entries.empty())
        throw refused("The name map leaves out every layer.");

    std::map<std::string, std::string> layerByName;
    std::deque<Candidate> renamed;
    for (ScaleEntry& entry : table.entries) {
        const auto [named, isNew] = layerByName.emplace(*map.deployed(entry.layer), entry.layer);
        if (!isNew)
            throw refused(fmt::format("With the name map, both {} and {} are called {}.", named->second,
                                      entry.layer, named->first));
        entry.layer = named->first;
        if (entry.candidate && map.names.contains(entry.candidate->scaleFrom)) {
            Candidate& copy = renamed.emplace_back(*entry.candidate);
            copy.scaleFrom = map.deployed(copy.scaleFrom).value_or("");
            entry.candidate = &copy;
        }
    }
    const std::string title = fmt::format("The format {}", format.id);
    if (!format.holdsDynamic)
        scales::Demands(table, title).noDynamic();
    if (!format.holdsSmoothing)
        scales::Demands(table, title).noSmoothing();
    Export result{format.write(table, option)};
    if (format.advise)
        result.advice = format.advise(table);
    return result;
}

} // namespace calibscope
