#include "core/project/output.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/dump/input_files.h"

#include <fmt/core.h>

#include <algorithm>

namespace calibscope {
namespace {

std::string startOf(const Path& path)
{
    try {
        return InputFile(path).bytesAt(0, 4096);
    } catch (const Error&) {
        return "";
    }
}

/// What the file is, if that protects it.
std::string_view protectionOf(const Path& path, OutputKind kind, std::span<const Path> inputs)
{
    const auto existing = stampOf(path);
    const auto isExisting = [&](const Path& input) {
        const auto stamp = stampOf(input);
        return stamp && stamp->sameFileAs(*existing);
    };
    if (!existing)
        return "";
    if (std::ranges::any_of(inputs, isExisting))
        return "an input";
    if (isHdf5File(path))
        return "an HDF5 file";
    const std::string start = startOf(path);
    if (kind != OutputKind::Summary && start.starts_with(summarySignature))
        return "a summary file";
    const bool isProject = decodeText(start).find("\"calibscope-project\"") != std::string::npos;
    return kind != OutputKind::Project && isProject ? "a project" : "";
}

} // namespace

void requireReplaceable(const Path& path, OutputKind kind, std::span<const Path> inputs)
{
    if (const std::string_view what = protectionOf(path, kind, inputs); !what.empty())
        throw Error(Cause::CannotWrite,
                    fmt::format("{} is {}, so it is not overwritten. Choose another name.", path.string(), what));
}

void writeOutput(const Path& path, OutputKind kind, std::string_view content, std::span<const Path> inputs)
{
    requireReplaceable(path, kind, inputs);
    writeAtomically(path, content);
}

} // namespace calibscope
