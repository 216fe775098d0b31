#include "core/tensors/hdf5/library.h"

#include "core/system/environment.h"
#include "core/tensors/filters.h"
#include "core/tensors/limits.h"

#include <fmt/core.h>

#include <algorithm>

namespace calibscope::hdf5 {
namespace {

/// Variables outrank access properties, and also reach what HDF5 opens by itself, as it does for virtual datasets.
[[maybe_unused]] const bool environmentSet = [] {
    // While a reader holds HDF5's file lock, a rerun of the user's capture script fails and leaves an empty file.
    setEnvironmentVariable("HDF5_USE_FILE_LOCKING", "FALSE");
    // Raw external storage lies beside the dump, not in the working directory.
    setEnvironmentVariable("HDF5_EXTFILE_PREFIX", "${ORIGIN}");
    return true;
}();

std::recursive_mutex& libraryMutex()
{
    static std::recursive_mutex mutex;
    return mutex;
}

/// Lends a decoder of ours to H5Dread, for virtual datasets and for pipelines that mix it with another filter.
template <int Id>
size_t decodeForLibrary(unsigned flags, size_t, const unsigned*, size_t size, size_t* capacity, void** memory)
{
    if ((flags & H5Z_FLAG_REVERSE) == 0)
        return 0;
    Buffer data;
    Buffer spare;
    // HDF5 does not tell a filter how large the chunk is.
    for (uint64_t limit = 8 * size + 65536; limit < 8 * limits::chunkBytes; limit *= 8) {
        try {
            std::copy_n(static_cast<const std::byte*>(*memory), size, data.reset(size).begin());
            undoFilter({Id}, data, spare, std::min(limit, limits::chunkBytes));
        } catch (const std::exception&) {
            continue;
        }
        void* decoded = H5allocate_memory(data.bytes().size(), false);
        if (!decoded)
            return 0;
        std::ranges::copy(data.bytes(), static_cast<std::byte*>(decoded));
        H5free_memory(std::exchange(*memory, decoded));
        return *capacity = data.bytes().size();
    }
    return 0;
}

template <int Id>
void lendDecoder(const char* name)
{
    const H5Z_class2_t filter{H5Z_CLASS_T_VERS, Id, 1, 1, name, nullptr, nullptr, decodeForLibrary<Id>};
    H5Zregister(&filter);
}

} // namespace

Lock::Lock() : m_guard(libraryMutex())
{
    // In a thread-safe build this setting belongs to the calling thread.
    [[maybe_unused]] thread_local const herr_t silenced = H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    static std::once_flag decodersLent;
    std::call_once(decodersLent, [] {
        lendDecoder<LzfFilter>("lzf");
        lendDecoder<BloscFilter>("blosc");
        lendDecoder<Lz4Filter>("lz4");
        lendDecoder<ZstdFilter>("zstd");
    });
}

Handle::~Handle()
{
    if (isValid()) {
        const Lock lock;
        H5Idec_ref(m_id);
    }
}

ErrorStack::ErrorStack()
{
    const auto collect = [](unsigned depth, const H5E_error2_t* error, void* context) -> herr_t {
        auto& stack = *static_cast<ErrorStack*>(context);
        const std::string description = error->desc ? error->desc : "";
        if (depth == 0)
            stack.m_innermost = description.substr(0, description.find_first_of(":\n"));
        stack.m_all += description + '\n';
        return 0;
    };
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, collect, this);
    H5Eclear2(H5E_DEFAULT);
}

void throwFailure(const ErrorStack& stack)
{
    if (stack.mentions("bad version number for")) {
        throw Error(
            Cause::NeedsNewerHdf5,
            fmt::format("it is stored in a format version that HDF5 {} cannot read. Use a calibscope built "
                        "with HDF5 2.0 or newer, or convert the file with that version's "
                        "`h5repack --low=0 --high=2 -f GZIP=1 in.h5 out.h5`.",
                        libraryVersion()));
    }
    if (stack.mentions("filter returned failure") || stack.mentions("pipeline read failed"))
        throw Error(Cause::DamagedChunk, fmt::format("a chunk is damaged ({}).", stack.innermost()));
    throw Error(Cause::Unreadable, fmt::format("it is damaged and cannot be read ({}).", stack.innermost()));
}

hid_t localAccess()
{
    static const hid_t properties = [] {
        const hid_t list = H5Pcreate(H5P_DATASET_ACCESS);
        const auto refuse = [](const char*, const char*, const char*, const char*, unsigned*, hid_t,
                               void*) -> herr_t { return -1; };
        H5Pset_elink_cb(list, refuse, nullptr);

        return list;
    }();
    return properties;
}

std::string libraryVersion()
{
    return fmt::format("{}.{}.{}", H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE);
}

} // namespace calibscope::hdf5
