#include "core/tensors/hdf5/storage.h"

#include "core/base/numbers.h"
#include "core/tensors/hdf5/virtual_sources.h"
#include "core/tensors/layer_values.h"
#include "core/tensors/limits.h"

#include <fmt/core.h>

#include <algorithm>

namespace calibscope::hdf5 {
namespace {

constexpr uint64_t libraryTileValues = uint64_t{1} << 20;
constexpr uint64_t raggedTileRows = 64;

uint64_t byteCount(const Shape& shape, const Dataset& dataset)
{
    return volume(Shape{volume(shape), sizeOf(dataset.type)});
}

/// The library reads array-typed elements whole, so a tile's extents along their axes are the dataset's.
Shape withElementAxes(Shape extents, const Dataset& dataset)
{
    extents.resize(dataset.spaceRank);
    extents.insert(extents.end(), dataset.shape.begin() + static_cast<ptrdiff_t>(dataset.spaceRank),
                   dataset.shape.end());
    if (byteCount(extents, dataset) > limits::chunkBytes)
        throw Error(Cause::OverLimit,
                    fmt::format("its chunks exceed the limit of {} GiB.", limits::chunkBytes >> 30));
    return extents;
}

std::vector<Filter> filtersOf(hid_t properties)
{
    std::vector<Filter> filters;
    for (int i = 0; i < check(H5Pget_nfilters(properties)); ++i) {
        std::vector<unsigned> parameters(8);
        size_t parameterCount = parameters.size();
        std::array<char, 64> name{};
        unsigned flags = 0;
        const int id = check(H5Pget_filter2(properties, static_cast<unsigned>(i), &flags, &parameterCount,
                                            parameters.data(), name.size() - 1, name.data(), nullptr));
        parameters.resize(std::min(parameterCount, parameters.size()));
        // Names run on: "bitshuffle; see https://…".
        const std::string_view fullName = name.data();
        filters.push_back({id, std::string(fullName.substr(0, fullName.find(';'))), std::move(parameters)});
        if (!canUndo(id) && H5Zfilter_avail(id) <= 0) {
            throw Error(Cause::UnknownFilter,
                        fmt::format("it needs the HDF5 filter {} (id {}), which is not installed. Point "
                                    "HDF5_PLUGIN_PATH at that plugin, or write the dump with gzip, LZF, LZ4, zstd "
                                    "or Blosc.",
                                    filters.back().name, id));
        }
    }
    return filters;
}

bool chunkExists(hid_t handle, const Box& chunk)
{
    const std::vector<hsize_t> corner(chunk.start.begin(), chunk.start.end());
    hsize_t size = 0;
    return H5Dget_chunk_storage_size(handle, corner.data(), &size) >= 0 && size > 0;
}

std::vector<Box> writtenChunks(hid_t handle, hid_t space, const Dataset& dataset, uint64_t count)
{
    if (count > limits::listedTiles) {
        throw Error(Cause::OverLimit, fmt::format("it is partly written, in more than the limit of {} chunks.",
                                                  formatCount(limits::listedTiles)));
    }
    // Asking for chunks by number takes quadratic time, so walk the grid, as long as that finds enough of them.
    const Tiling grid = dataset.tiling();
    const uint64_t patience = std::min(grid.count(), 20'000 + std::min(count * count / 100, 100 * count));
    std::vector<Box> chunks;
    for (uint64_t i = 0; i < patience && chunks.size() < count; ++i) {
        if (Box chunk = grid.tile(i); chunkExists(handle, chunk))
            chunks.push_back(std::move(chunk));
    }
    if (chunks.size() == count || patience == grid.count())
        return chunks;

    chunks.clear();
    for (uint64_t i = 0; i < count; ++i) {
        std::vector<hsize_t> corner(dataset.shape.size());
        check(H5Dget_chunk_info(handle, space, i, corner.data(), nullptr, nullptr, nullptr));
        chunks.push_back({{corner.begin(), corner.end()}, dataset.tile});
    }
    std::ranges::sort(chunks, {}, &Box::start);
    // For one kind of chunk index the library gives wrong corners.
    if (std::ranges::adjacent_find(chunks) != chunks.end() ||
        !std::ranges::all_of(chunks, [&](const Box& chunk) { return chunkExists(handle, chunk); }))
        throw Error(Cause::Unreadable,
                    "HDF5 cannot tell which of its chunks were written. Rewrite it with h5repack.");
    return chunks;
}

bool describeChunks(hid_t handle, hid_t properties, bool raw, Dataset& dataset)
{
    const Handle space = own(H5Dget_space(handle));
    hsize_t count = 0;
    check(H5Dget_num_chunks(handle, space, &count));
    if (count == 0)
        return false;
    std::vector<hsize_t> chunk(dataset.spaceRank);
    check(H5Pget_chunk(properties, static_cast<int>(chunk.size()), chunk.data()));
    if (volume(Shape(chunk.begin(), chunk.end())) == 0)
        throw Error(Cause::Unreadable, "it is damaged: its chunks have no size.");
    dataset.tile = withElementAxes({chunk.begin(), chunk.end()}, dataset);
    dataset.filters = filtersOf(properties);
    unsigned options = 0;
    check(H5Pget_chunk_opts(properties, &options));
    const bool edgesUnfiltered = options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS;
    if (raw && !edgesUnfiltered && std::ranges::all_of(dataset.filters, canUndo, &Filter::id))
        dataset.access = Dataset::Access::Chunks;

    if (count < dataset.tiling().count()) {
        dataset.writtenTiles.emplace();
        for (Box& box : writtenChunks(handle, space, dataset, count)) {
            if (auto inside = intersection(box, Box::whole(dataset.shape)))
                dataset.writtenTiles->push_back(dataset.access == Dataset::Access::Chunks ? box : *inside);
        }
    }
    return dataset.tileCount() > 0;
}

void checkExternalFiles(hid_t properties, FileTable& files, Dataset& dataset)
{
    uint64_t remaining = byteCount(dataset.shape, dataset);
    for (int i = 0; i < H5Pget_external_count(properties) && remaining > 0; ++i) {
        std::string name(4096, '\0');
#if H5_VERSION_GE(2, 0, 0)
        HDoff_t offset = 0;
#else
        off_t offset = 0;
#endif
        hsize_t size = 0;
        check(H5Pget_external(properties, static_cast<unsigned>(i), name.size() - 1, name.data(), &offset, &size));
        name.resize(name.find('\0'));
        const Path path = files.files()[dataset.id.file].path.parent_path() / name;
        if (!stampOf(path))
            throw Error(Cause::MissingFile, fmt::format("its data is in {}, which is missing.", path.string()));
        dataset.sourceFiles.push_back(files.add(path));
        const uint64_t needed = std::min<uint64_t>(size, remaining);
        const uint64_t available = files.files()[dataset.sourceFiles.back()].stamp.size;
        // The library would make up zeros for the part that is missing.
        if (needed > available || static_cast<uint64_t>(offset) > available - needed)
            throw Error(Cause::Truncated, fmt::format("its data is in {}, which is truncated.", path.string()));
        remaining -= needed;
    }
}

bool describeVirtual(hid_t properties, FileTable& files, Dataset& dataset)
{
    const std::vector<Box> mapped = mappedBoxes(properties, files, dataset);
    uint64_t mappedValues = 0;
    for (const Box& box : mapped)
        mappedValues += volume(box.extent);
    if (mappedValues == volume(dataset.shape))
        return true;
    dataset.writtenTiles.emplace();
    for (const Box& box : mapped) {
        const Tiling tiling(box, dataset.tile);
        if (tiling.count() > limits::listedTiles - dataset.writtenTiles->size())
            throw Error(Cause::OverLimit, "it is a virtual dataset of too many separate parts.");
        for (uint64_t i = 0; i < tiling.count(); ++i)
            dataset.writtenTiles->push_back(tiling.trimmedTile(i));
    }
    std::ranges::sort(*dataset.writtenTiles, {}, &Box::start);
    return !mapped.empty();
}

void readFillValue(hid_t handle, hid_t properties, Dataset& dataset)
{
    const Handle type = own(dataset.convertedByLibrary ? H5Tcopy(H5T_NATIVE_DOUBLE) : H5Dget_type(handle));
    H5D_fill_value_t defined{};
    if (H5Pfill_value_defined(properties, &defined) >= 0 && defined == H5D_FILL_VALUE_USER_DEFINED &&
        H5Tget_size(type) <= dataset.fill.size() && H5Tget_class(type) != H5T_VLEN)
        check(H5Pget_fill_value(properties, type, dataset.fill.data()));
}

} // namespace

Shape shapeOf(hid_t space)
{
    std::vector<hsize_t> extents(static_cast<size_t>(check(H5Sget_simple_extent_ndims(space))));
    check(H5Sget_simple_extent_dims(space, extents.data(), nullptr));
    return {extents.begin(), extents.end()};
}

bool describeStorage(hid_t handle, FileTable& files, Dataset& dataset)
{
    const Handle properties = own(H5Dget_create_plist(handle));
    const bool ragged = dataset.access == Dataset::Access::Ragged;
    const bool raw = !ragged && !dataset.convertedByLibrary;
    readFillValue(handle, properties, dataset);

    const H5D_layout_t layout = H5Pget_layout(properties);
    if (layout == H5D_CHUNKED)
        return describeChunks(handle, properties, raw, dataset);

    if (layout == H5D_CONTIGUOUS && H5Pget_external_count(properties) == 0) {
        // Ask for the size first: behind a user block, a dataset that was never written still gets an offset.
        const hsize_t size = H5Dget_storage_size(handle);
        if (size == 0)
            return false;
        const uint64_t fileSize = files.files()[dataset.id.file].stamp.size;
        if (size > fileSize || (raw && size < byteCount(dataset.shape, dataset)))
            throw Error(Cause::Truncated, "it is truncated: the file is too short for its shape.");
        if (raw) {
            dataset.access = Dataset::Access::Direct;
            dataset.offset = H5Dget_offset(handle);
            dataset.tile = unbrokenTile(dataset.shape, slabCapacity);
            return true;
        }
    }
    dataset.tile =
        withElementAxes(unbrokenTile(dataset.shape, ragged ? raggedTileRows : libraryTileValues), dataset);
    if (layout == H5D_VIRTUAL)
        return describeVirtual(properties, files, dataset);
    checkExternalFiles(properties, files, dataset);
    return true;
}

} // namespace calibscope::hdf5
