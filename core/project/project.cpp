#include "core/project/project.h"

#include "core/base/text.h"

#include <fmt/core.h>

#include <algorithm>

namespace calibscope {

std::optional<Warning> Project::adaptTo(const Dump& dump)
{
    const std::vector<std::string> dropped = plan.keepWhatApplies(dump);
    std::string message;
    if (!dropped.empty())
        message = fmt::format(" These no longer apply and are dropped: {}.", listOfNames(dropped, 20));
    if (sampleCount != dump.sampleCount() && sampleCount > 0 && !plan.selection.excludedSamples.empty()) {
        message += fmt::format(
            " It had {} samples and now has {}: check that the excluded ones are still those you meant.",
            sampleCount, dump.sampleCount());
    }
    sampleCount = dump.sampleCount();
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
    constexpr uint64_t largest = uint64_t{256} << 20;
    const InputFile input(file);
    try {
        if (input.stamp().size > largest)
            throw Error(Cause::OverLimit, "is too large to be a project.");
        return parseProject(input.bytesAt(0, input.stamp().size), std::filesystem::absolute(file).parent_path());
    } catch (const Error& error) {
        throw Error(error.cause(), fmt::format("{} {}", file.string(), error.what()));
    }
}

void writeOutput(const Path& path, std::string_view content, std::span<const Path> inputs)
{
    if (const auto existing = stampOf(path)) {
        const bool isInput = std::ranges::any_of(inputs, [&](const Path& input) {
            const auto stamp = stampOf(input);
            return stamp && stamp->sameFileAs(*existing);
        });
        if (isInput || isHdf5File(path)) {
            throw Error(Cause::CannotWrite, fmt::format("{} is {}, so it is not overwritten. Choose another name.",
                                                        path.string(), isInput ? "an input" : "an HDF5 file"));
        }
    }
    writeAtomically(path, content);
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
