#include "core/tensors/hdf5/file.h"

#include "core/tensors/foreign_file.h"

#include <fmt/core.h>

#include <algorithm>

namespace calibscope::hdf5 {
namespace {

constexpr std::string_view signature = "\x89HDF\r\n\x1a\n";

Handle readingProperties()
{
    Handle properties = own(H5Pcreate(H5P_FILE_ACCESS));
    check(H5Pset_file_locking(properties, false, true));
    // Left alone, the metadata cache grows to 400 MB over 100,000 datasets.
    H5AC_cache_config_t cache{};
    cache.version = H5AC__CURR_CACHE_CONFIG_VERSION;
    check(H5Pget_mdc_config(properties, &cache));
    cache.set_initial_size = true;
    cache.initial_size = cache.min_size = size_t{1} << 20;
    cache.incr_mode = H5C_incr__off;
    cache.decr_mode = H5C_decr__off;
    // It must still grow for one large entry: the names of a wide group would be read again for each member.
    cache.flash_incr_mode = H5C_flash_incr__add_space;
    cache.flash_multiple = 1.25;
    cache.max_size = size_t{128} << 20;
    check(H5Pset_mdc_config(properties, &cache));
    return properties;
}

} // namespace

bool hasHdf5Signature(const InputFile& file)
{
    // A user block of 512 bytes or any doubling of that may come first.
    for (uint64_t offset = 0; offset < file.stamp().size; offset = std::max<uint64_t>(512, 2 * offset)) {
        if (file.bytesAt(offset, signature.size()) == signature)
            return true;
    }
    return false;
}

Error damagedFileError(const Path& path)
{
    return fileError(
        path, {Cause::NotClosed,
               "is damaged, most likely because its writer was interrupted before it flushed or closed it"});
}

OpenFile openFile(const Path& path)
{
    const InputFile file(path);
    // HDF5 would answer "file signature not found", which helps nobody.
    if (!hasHdf5Signature(file))
        throw fileError(path, foreignFileFailure(path, file, {"an HDF5 file", signature, Cause::NotHdf5}));

    const Lock lock;
    const Handle properties = readingProperties();
    const auto open = [&] { return Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, properties)); };
    if (Handle handle = open(); handle.isValid())
        return {std::move(handle)};

    ErrorStack failure;
    if (failure.mentions("already open for write")) {
        // The property behind `h5clear -s`. With a read-only file it changes the flags in memory alone.
        hbool_t yes = true;
        H5Pset(properties, "clear_status_flags", &yes);
        if (Handle handle = open(); handle.isValid())
            return {std::move(handle), true};
        failure = {};
    }
    constexpr uint64_t superblockSize = 96;
    if (failure.mentions("truncated file") || file.stamp().size < superblockSize)
        throw fileError(path, truncationFailure());
    throw damagedFileError(path);
}

size_t FileTable::add(const Path& path)
{
    const FileStamp stamp = InputFile(path).stamp();
    const auto [entry, isNew] = m_byInode.try_emplace({stamp.device, stamp.inode}, m_files.size());
    if (isNew)
        m_files.push_back({path, stamp});
    return entry->second;
}

size_t FileTable::addReferenced(size_t from, const std::string& name)
{
    const Path folder = m_files[from].path.parent_path();
    const Path named = name;
    // An absolute name that no longer exists is tried without its folders: the dump may have been moved.
    for (const Path& candidate :
         {folder / named, folder / (named.is_absolute() ? named.filename() : named), named}) {
        if (stampOf(candidate))
            return add(candidate);
    }
    throw Error(Cause::MissingFile,
                fmt::format("its data is in {}, which is missing.", (folder / named).string()));
}

std::optional<ObjectInfo> objectInfo(hid_t location, const std::string& path)
{
    const Lock lock;
#if H5_VERSION_GE(1, 12, 0)
    H5O_info2_t info{};
    haddr_t address = 0;
    if (H5Oget_info_by_name3(location, path.c_str(), &info, H5O_INFO_BASIC, localAccess()) < 0)
        return std::nullopt;
    check(H5VLnative_token_to_addr(location, info.token, &address));
    return ObjectInfo{info.type, address};
#else
    H5O_info_t info{};
    if (H5Oget_info_by_name2(location, path.c_str(), &info, H5O_INFO_BASIC, localAccess()) < 0)
        return std::nullopt;
    return ObjectInfo{info.type, info.addr};
#endif
}

} // namespace calibscope::hdf5
