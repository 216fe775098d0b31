#include "core/session/output.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/formats/formats.h"
#include "core/session/project.h"
#include "core/system/onnx_file.h"
#include "core/system/text_file.h"
#include "core/tensors/input_files.h"

#include <fmt/core.h>

#include <algorithm>

namespace calibscope {
namespace {

using namespace std::string_view_literals;

struct Existing {
    std::string_view description;
    std::optional<OutputKind> kind; ///< If it is one that we write.
};

bool isModelExtension(std::string_view extension)
{
    constexpr std::array known{".ckpt"sv, ".engine"sv, ".gguf"sv,       ".keras"sv,    ".onnxtxt"sv,
                               ".ort"sv,  ".pb"sv,     ".pbtxt"sv,      ".prototxt"sv, ".pt"sv,
                               ".pth"sv,  ".tflite"sv, ".safetensors"sv};
    return std::ranges::count(known, extension) > 0;
}

bool isBinary(std::string_view start)
{
    const auto isControl = [](unsigned char c) { return c < '\t' || (c > '\r' && c < ' ' && c != '\x1b'); };
    const bool hasUtf16Mark = start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF");
    return std::ranges::any_of(hasUtf16Mark ? decodeText(start) : std::string(start), isControl);
}

/// By the content if that tells, and else by the extension.
Existing identify(const Path& path)
{
    const std::string start = InputFile(path).bytesAt(0, 65536);
    const std::string extension = asciiLower(path.extension().string());
    if (start.find(fmt::format(R"({{"__metadata__":{{"format":"pt","content":"{}"}})", safetensorsMark)) == 8)
        return {"a file of scales", OutputKind::Export};
    if (const TensorStore* store = storeOf(path))
        return {store->description()};
    if (isSummaryFile(path))
        return {"a summary file", OutputKind::Summary};
    if (formatOf(path) == projectFormat)
        return {"a project", OutputKind::Project};
    if (isOnnxModel(path))
        return {"an ONNX model"};
    if (isModelExtension(extension))
        return {"a model"};
    if (start.starts_with("\x89PNG") || start.starts_with("%PDF"))
        return {"a picture", OutputKind::Image};
    return isBinary(start) ? Existing{"a binary file"} : Existing{"text", OutputKind::Export};
}

/// What the file is, if that protects it.
std::string_view protectionOf(const Path& path, OutputKind kind, std::span<const Path> inputs)
{
    const auto stamp = stampOf(path);
    const auto isExisting = [&](const Path& input) {
        const auto other = stampOf(input);
        return other && other->sameFileAs(*stamp);
    };
    std::error_code ignored;
    if (!stamp || !std::filesystem::is_regular_file(path, ignored))
        return "";
    if (std::ranges::any_of(inputs, isExisting))
        return "an input";
    if (stamp->size == 0)
        return "";
    // A link's own name says nothing of the file that would be replaced.
    const Existing existing = identify(std::filesystem::canonical(path, ignored));
    return existing.kind == kind || existing.kind == OutputKind::Export ? "" : existing.description;
}

} // namespace

void requireReplaceable(const Path& path, OutputKind kind, std::span<const Path> inputs)
{
    if (const std::string_view what = protectionOf(path, kind, inputs); !what.empty())
        throw Error(Cause::CannotWrite,
                    fmt::format("{} is {}, so it is not overwritten. Choose another name.", path.string(), what));
    requireWritable(path);
}

void writeOutput(const Path& path, OutputKind kind, std::string_view content, std::span<const Path> inputs)
{
    requireReplaceable(path, kind, inputs);
    writeAtomically(path, content);
}

} // namespace calibscope
