#include "core/tensors/foreign_file.h"

#include "core/system/onnx_file.h"

#include <fmt/core.h>

namespace calibscope {
namespace {

bool startsLikePickle(std::string_view start)
{
    // The opcode PROTO, and a protocol that has it.
    return start.size() >= 2 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5;
}

/// With the length and the start of a header.
bool startsLikeSafetensors(std::string_view start)
{
    return start.size() > 8 && start.substr(4, 5) == std::string_view("\0\0\0\0{", 5);
}

} // namespace

bool startsLikeTorchArchive(std::string_view start)
{
    return start.starts_with(zipSignature) && start.find("/data.pkl") != std::string_view::npos;
}

Failure truncationFailure()
{
    return {Cause::Truncated, "is truncated: its copy or download is incomplete"};
}

Error fileError(const Path& path, const Failure& failure)
{
    return {failure.cause, fmt::format("{} {}.", path.string(), failure.message)};
}

Failure foreignFileFailure(const Path& path, const InputFile& file, const ExpectedFormat& expected)
{
    constexpr std::string_view aboutPickles =
        "pickles can run code, so they are never loaded. Save the tensors with "
        "safetensors.torch.save_file or numpy.savez";
    const auto isInstead = [&](std::string_view what, std::string_view advice, std::optional<Cause> cause = {}) {
        return Failure{cause.value_or(expected.cause),
                       fmt::format("is {}, not {}: {}", what, expected.description, advice)};
    };
    const std::string start = file.bytesAt(0, 512);
    if (start.empty())
        return {Cause::EmptyFile, "is empty (0 bytes)"};
    if (expected.signature.starts_with(start))
        return truncationFailure();
    if (start.starts_with("version https://git-lfs"))
        return {Cause::GitLfsPointer, "is a Git LFS pointer, not the data: run `git lfs pull`"};
    if (startsLikeTorchArchive(start))
        return isInstead("a zip archive with a PyTorch pickle", aboutPickles, Cause::ZipArchive);
    if (start.starts_with(zipSignature))
        return isInstead("a zip archive", "if NumPy wrote it, rename it to end in .npz", Cause::ZipArchive);
    if (start.starts_with(npySignature))
        return isInstead("a NumPy array", "rename it to end in .npy");
    if (startsLikeSafetensors(start))
        return isInstead("a safetensors file", "rename it to end in .safetensors");
    if (startsLikePickle(start))
        return isInstead("a Python pickle", aboutPickles);
    if (isOnnxModel(path)) {
        return {expected.cause,
                fmt::format("is an ONNX model, not {} of activations: open it alone in the window, or "
                            "run `python -m calibscope capture` on it",
                            expected.description)};
    }
    return {expected.cause,
            fmt::format("is {}not {}", start.starts_with('<') ? "a web page or XML, " : "", expected.description)};
}

} // namespace calibscope
