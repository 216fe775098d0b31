#include "core/tensors/arrays/array_store.h"

#include "core/base/numbers.h"
#include "core/base/text.h"
#include "core/tensors/arrays/open_arrays.h"
#include "core/tensors/arrays/trees.h"
#include "core/tensors/foreign_file.h"
#include "core/tensors/limits.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace calibscope::arrays {
namespace {

/// Each file once, by its own name if links lead to it as well.
std::vector<Path> distinctFiles(std::span<const Path> inputs)
{
    std::vector<Path> files;
    std::map<std::pair<uint64_t, uint64_t>, size_t> byInode;
    for (const Path& path : inputs) {
        if (const auto stamp = stampOf(path)) {
            const auto [known, isNew] = byInode.try_emplace({stamp->device, stamp->inode}, files.size());
            std::error_code ignored;
            if (!isNew && (is_symlink(path, ignored) || !is_symlink(files[known->second], ignored)))
                continue;
            if (!isNew)
                files[std::exchange(known->second, files.size())].clear();
        }
        files.push_back(path);
    }
    std::erase(files, Path());
    return files;
}

/// As in HDF5, a slash at either end or next to another means nothing.
std::vector<std::string> pathOf(std::string_view key, const Path& file)
{
    std::vector<std::string> path = split(validUtf8(key), '/');
    std::erase(path, "");
    if (path.size() > limits::nesting) {
        throw fileError(file, {Cause::OverLimit, fmt::format("has a key of more than {} parts, which is the limit",
                                                             limits::nesting)});
    }
    return path.empty() ? std::vector{validUtf8(file.stem().string())} : path;
}

void addFile(const Path& path, const InputFile& file, std::span<const StoredArray> arrays,
             std::optional<ValueType> readAs, Listing& listing)
{
    if (listing.entries.size() + arrays.size() > limits::objects) {
        throw fileError(
            path, {Cause::OverLimit, fmt::format("brings the dump to more than {} arrays, which is the limit",
                                                 formatCount(limits::objects))});
    }
    const size_t index = listing.files.size();
    listing.files.push_back({path, file.stamp()});
    listing.marks.emplace_back();
    listing.inputs.push_back({index});
    std::set<std::vector<std::string>> paths;
    for (const StoredArray& array : arrays) {
        Entry& entry = listing.entries.emplace_back(entryFor(array, readAs));
        entry.input = index;
        entry.path = pathOf(array.key, path);
        entry.position = {static_cast<uint32_t>(listing.entries.size())};
        entry.dataset.id = {index, array.offset};
        if (!paths.insert(entry.path).second) {
            throw fileError(
                path, {Cause::BadFile, fmt::format("has two arrays named {}", inQuotes(join(entry.path, "/")))});
        }
    }
}

} // namespace

bool ArrayStore::recognises(const Path& path, const InputFile&) const
{
    return asciiLower(path.extension().string()) == m_format.extension;
}

Listing ArrayStore::list(std::span<const Path> inputs, std::span<const Path> requested,
                         std::optional<ValueType> readAs, const std::stop_token& stop) const
{
    Listing listing;
    bool anonymous = true;
    for (const Path& path : distinctFiles(inputs)) {
        if (stop.stop_requested())
            throw Cancelled{};
        const InputFile file(path);
        const std::vector<StoredArray> arrays = m_format.arraysOf(path, file, stop);
        anonymous = anonymous && arrays.size() == 1 && arrays[0].key == m_format.anonymousKey;
        addFile(path, file, arrays, readAs, listing);
    }
    listing.creationOrderTracked = m_format.keepsOrder && !anonymous;
    if (anonymous)
        nameByPaths(inputs, requested, listing);
    return listing;
}

std::unique_ptr<OpenStore> ArrayStore::open(std::span<const DumpFile> files) const
{
    return openArrays(files);
}

} // namespace calibscope::arrays
