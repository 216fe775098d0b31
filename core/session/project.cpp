#include "core/session/project.h"

#include "core/base/json_parser.h"
#include "core/base/text.h"
#include "core/system/text_file.h"

namespace calibscope {

std::string formatOf(const Path& path)
{
    if (asciiLower(path.extension().string()) == projectExtension)
        return std::string(projectFormat);
    try {
        return peekAtMember(decodeText(InputFile(path).bytesAt(0, 65536)), "format");
    } catch (const Error&) {
        return "";
    }
}

bool namesProjectFile(std::span<const Path> inputs)
{
    return inputs.size() == 1 && formatOf(inputs[0]).starts_with("calibscope-");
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
