#include "core/tensors/input_files.h"

#include "core/base/text.h"
#include "core/tensors/tensor_store.h"

#include <fmt/core.h>

#include <algorithm>

namespace calibscope {
namespace {

namespace fs = std::filesystem;

/// A file named like a dump counts even if it is broken: passing over one batch would skew every layer.
bool belongsToDump(const Path& path)
{
    return path.extension() != unfinishedExtension &&
           (hasDumpExtension(path) || (!hasArrayExtension(path) && storeOf(path)));
}

/// Thousands of arrays are not opened for this, each time that the window looks for changes.
bool belongsToSummary(const Path& path)
{
    return !hasArrayExtension(path) && isSummaryFile(path);
}

bool hasExtension(const Path& path, std::initializer_list<std::string_view> extensions)
{
    return std::ranges::count(extensions, asciiLower(path.extension().string())) > 0;
}

bool isPickle(const Path& path)
{
    return hasExtension(path, {".pt", ".pth", ".pkl", ".pickle"});
}

enum class Depth { Nearest, All };

/// The wanted files in a folder and, if it has none or all are asked for, in the folders below it.
std::vector<Path> filesIn(const Path& folder, bool (*isWanted)(const Path&), Depth depth = Depth::Nearest)
{
    std::vector<Path> files;
    std::vector<Path> subfolders;
    std::error_code error;
    for (fs::directory_iterator it(folder, error); !error && it != fs::directory_iterator(); it.increment(error)) {
        std::error_code ignored;
        if (it->path().filename().string().starts_with('.'))
            continue;
        if (!it->is_directory(ignored) && isWanted(it->path()))
            files.push_back(it->path());
        else if (it->is_directory(ignored) && !it->is_symlink(ignored))
            subfolders.push_back(it->path());
    }
    if (error)
        throw Error(Cause::Unreadable, fmt::format("{} cannot be read: {}.", folder.string(), error.message()));
    if (files.empty() || depth == Depth::All) {
        for (const Path& subfolder : subfolders)
            std::ranges::copy(filesIn(subfolder, isWanted, depth), std::back_inserter(files));
    }
    return files;
}

/// Folders are part of a .npy file's layer name, so those count at any depth. So do several kinds, of which none
/// may hide the others: opening them says why they cannot be one dump.
std::vector<Path> arrayFilesIn(const Path& folder)
{
    std::vector<Path> all = filesIn(folder, hasArrayExtension, Depth::All);
    const auto allAre = [&](std::string_view extension) {
        return std::ranges::all_of(all, [&](const Path& path) { return hasExtension(path, {extension}); });
    };
    return allAre(".npz") || allAre(".safetensors") ? filesIn(folder, hasArrayExtension) : all;
}

Error emptyFolderError(const Path& folder)
{
    std::string message =
        fmt::format("The folder {} has no HDF5 files, and no .npy, .npz or .safetensors files.", folder.string());
    if (const std::vector<Path> pickles = filesIn(folder, isPickle); !pickles.empty()) {
        message += fmt::format(" Pickles such as {} can run code, so they are never loaded.",
                               std::ranges::min(pickles).filename().string());
    }
    return {Cause::NoLayers, message};
}

} // namespace

bool hasDumpExtension(const Path& path)
{
    return hasExtension(path, {".h5", ".hdf5", ".he5", unfinishedExtension});
}

bool hasArrayExtension(const Path& path)
{
    return hasExtension(path, {".npy", ".npz", ".safetensors"});
}

bool isSummaryFile(const Path& path)
{
    if (asciiLower(path.extension().string()) == summaryExtension)
        return !storeOf(path);
    try {
        return InputFile(path).bytesAt(0, summarySignature.size()) == summarySignature;
    } catch (const Error&) {
        return false;
    }
}

std::vector<Path> expandFolders(std::span<const Path> inputs)
{
    std::vector<Path> files;
    for (const Path& input : inputs) {
        std::error_code ignored;
        std::vector<Path> found =
            fs::is_directory(input, ignored) ? filesIn(input, belongsToDump) : std::vector{input};
        for (const auto isWanted : {belongsToSummary, hasDumpExtension}) {
            if (found.empty())
                found = filesIn(input, isWanted);
        }
        if (found.empty())
            found = arrayFilesIn(input);
        if (found.empty())
            throw emptyFolderError(input);
        files.insert(files.end(), found.begin(), found.end());
    }
    std::ranges::sort(files, [](const Path& a, const Path& b) { return naturalLess(a.native(), b.native()); });
    return files;
}

} // namespace calibscope
