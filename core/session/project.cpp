#include "core/session/project.h"

#include "core/base/json_parser.h"
#include "core/base/text.h"
#include "core/system/text_file.h"

namespace calibscope {

std::string formatOf(const Path& path)
{
    if (asciiLower(path.extension().string()) == projectExtension)
        return std::string(projectFormat);
    if (storeOf(path))
        return "";
    try {
        // Each such key is tried by itself, since a merge conflict above it must not hide a project.
        constexpr std::string_view key = "\"format\"";
        const std::string start = decodeText(InputFile(path).bytesAt(0, 65536));
        for (size_t at = start.find(key); at != std::string::npos; at = start.find(key, at + 1)) {
            if (std::string name = peekAtMember('{' + start.substr(at, 1024), "format");
                name.starts_with("calibscope-"))
                return name;
        }
    } catch (const Error&) {
        // Whoever opens it says why it cannot be read.
    }
    return "";
}

bool namesProjectFile(std::span<const Path> inputs)
{
    return inputs.size() == 1 && !formatOf(inputs[0]).empty();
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

} // namespace calibscope
