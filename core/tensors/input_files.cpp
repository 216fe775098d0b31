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
    return path.extension() != unfinishedExtension && (hasDumpExtension(path) || storeOf(path));
}

/// The wanted files in a folder or, if it has none, in the folders below it.
std::vector<Path> filesIn(const Path& folder, bool (*isWanted)(const Path&))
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
    if (files.empty()) {
        for (const Path& subfolder : subfolders)
            std::ranges::copy(filesIn(subfolder, isWanted), std::back_inserter(files));
    }
    return files;
}

} // namespace

bool hasDumpExtension(const Path& path)
{
    const std::string extension = asciiLower(path.extension().string());
    return extension == ".h5" || extension == ".hdf5" || extension == ".he5" || extension == unfinishedExtension;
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
        for (const auto isWanted : {isSummaryFile, hasDumpExtension}) {
            if (found.empty())
                found = filesIn(input, isWanted);
        }
        if (found.empty())
            throw Error(Cause::NoLayers, fmt::format("The folder {} has no HDF5 files.", input.string()));
        files.insert(files.end(), found.begin(), found.end());
    }
    std::ranges::sort(files, [](const Path& a, const Path& b) { return naturalLess(a.native(), b.native()); });
    return files;
}

} // namespace calibscope
