#include "core/project/project.h"

#include "core/base/text.h"

#include "core/system/text_file.h"

#include <fmt/core.h>

#include <utility>

namespace calibscope {

std::vector<Path> SideFiles::all() const
{
    std::vector<Path> paths = imports;
    paths.insert(paths.end(), {sensitivity, nameMap});
    std::erase(paths, Path());
    return paths;
}

std::optional<Warning> Project::adaptTo(const Dump& dump)
{
    const std::vector<std::string> dropped = plan.keepWhatApplies(dump);
    const uint64_t before = std::exchange(sampleCount, dump.sampleCount());
    std::string message;
    if (!dropped.empty())
        message = fmt::format(" These no longer apply and are dropped: {}.", listOfNames(dropped, 20));
    if (sampleCount != before && before > 0 && !plan.selection.excludedSamples.empty()) {
        message += fmt::format(
            " It had {} samples and now has {}: check that the excluded ones are still those you meant.", before,
            sampleCount);
    }
    if (message.empty())
        return std::nullopt;
    return Warning{
        "dump_changed", {}, fmt::format("{} has changed since the choices were made.{}", dump.title(), message)};
}

bool isProjectFile(const Path& path)
{
    if (asciiLower(path.extension().string()) == projectExtension)
        return true;
    try {
        const std::string start = decodeText(InputFile(path).bytesAt(0, 65536));
        return trimmed(start).starts_with('{') && start.find("\"calibscope-") != std::string::npos;
    } catch (const Error&) {
        return false;
    }
}

Project loadProject(const Path& file)
{
    Project project;
    const auto parse = [&](const std::string& text) {
        project = parseProject(text, std::filesystem::absolute(file).parent_path());
    };
    parseTextFile(file, "a project", parse, Cause::BadProject);
    return project;
}

std::vector<Path> filesOf(const Dump& dump)
{
    std::vector<Path> paths;
    paths.reserve(dump.files.size());
    for (const DumpFile& file : dump.files)
        paths.push_back(file.path);
    return paths;
}

} // namespace calibscope
