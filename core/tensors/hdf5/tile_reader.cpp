#include "core/tensors/hdf5/tile_reader.h"

#include "core/tensors/hdf5/file.h"

#include <algorithm>

namespace calibscope::hdf5 {
namespace {

constexpr size_t keptOpen = 16;

thread_local Buffer spareBuffer;

} // namespace

OpenFiles::Slot& OpenFiles::slot(size_t file)
{
    const auto found = std::ranges::find(m_recent, file, &Slot::file);
    if (found != m_recent.end())
        m_recent.splice(m_recent.begin(), m_recent, found);
    else
        m_recent.push_front({file});
    if (m_recent.size() > keptOpen)
        m_recent.pop_back();
    return m_recent.front();
}

std::shared_ptr<const InputFile> OpenFiles::plain(size_t file)
{
    const std::lock_guard lock(m_mutex);
    auto& opened = slot(file).plain;
    if (!opened)
        opened = std::make_shared<InputFile>(m_files[file].path);
    return opened;
}

std::shared_ptr<const Handle> OpenFiles::library(size_t file)
{
    const std::lock_guard lock(m_mutex);
    auto& opened = slot(file).library;
    if (!opened)
        opened = std::make_shared<Handle>(openFile(m_files[file].path).handle);
    return opened;
}

std::unique_ptr<TileReader> OpenFiles::tilesOf(const Dataset& dataset)
{
    // The library believes what it reads, so it must not meet another file than the one that was described.
    if (dataset.access != Dataset::Access::Direct)
        requireUnchanged(m_files, dataset);
    return std::make_unique<DatasetReader>(*this, dataset);
}

DatasetReader::DatasetReader(OpenFiles& files, const Dataset& dataset) : m_dataset(dataset)
{
    if (dataset.access == Dataset::Access::Direct) {
        m_plain = files.plain(dataset.id.file);
        return;
    }
    m_file = files.library(dataset.id.file);
    const Lock lock;
    m_handle = std::make_unique<Handle>(own(H5Dopen2(*m_file, dataset.path.c_str(), localAccess())));
}

DatasetReader::~DatasetReader() = default;

std::span<std::byte> DatasetReader::read(const Box& tile)
{
    if (m_dataset.access == Dataset::Access::Chunks)
        return readChunk(tile);
    const size_t valueSize = sizeOf(m_dataset.type);
    const auto bytes = m_buffer.reset(volume(tile.extent) * valueSize);
    if (!m_plain) {
        readThroughLibrary(tile, bytes.data());
        return bytes;
    }
    const uint64_t offset = m_dataset.offset + Box::whole(m_dataset.shape).offsetOf(tile.start) * valueSize;
    if (m_plain->readAt(offset, bytes) != bytes.size())
        throw Error(Cause::Truncated, "it is truncated: the file ends before its data does.");
    return bytes;
}

std::span<std::byte> DatasetReader::readChunk(const Box& tile)
{
    const size_t size = volume(tile.extent) * sizeOf(m_dataset.type);
    const std::vector<hsize_t> corner(tile.start.begin(), tile.start.end());
    uint32_t skipMask = 0;
    {
        const Lock lock;
        hsize_t stored = 0;
        check(H5Dget_chunk_storage_size(*m_handle, corner.data(), &stored));
        if (stored == 0 || stored > 2 * size + 65536)
            throw Error(Cause::DamagedChunk, "a chunk is damaged: its stored size does not fit its shape.");
        void* target = m_buffer.reset(stored).data();
#if H5_VERSION_GE(2, 0, 0)
        size_t capacity = stored;
        check(H5Dread_chunk2(*m_handle, H5P_DEFAULT, corner.data(), &skipMask, target, &capacity));
#else
        check(H5Dread_chunk(*m_handle, H5P_DEFAULT, corner.data(), &skipMask, target));
#endif
    }
    decodeChunk(m_dataset.filters, skipMask, m_buffer, spareBuffer, size);
    return m_buffer.bytes();
}

void DatasetReader::readThroughLibrary(const Box& tile, void* target)
{
    const Lock lock;
    const std::vector<hsize_t> start(tile.start.begin(), tile.start.end());
    const std::vector<hsize_t> extent(tile.extent.begin(), tile.extent.end());
    const Handle fileSpace = own(H5Dget_space(*m_handle));
    const Handle memorySpace =
        own(H5Screate_simple(static_cast<int>(m_dataset.spaceRank), extent.data(), nullptr));
    if (m_dataset.spaceRank > 0)
        check(H5Sselect_hyperslab(fileSpace, H5S_SELECT_SET, start.data(), nullptr, extent.data(), nullptr));
    // Asking for the file's own type keeps the library's slow conversion out of it.
    const Handle type = own(m_dataset.convertedByLibrary ? H5Tcopy(H5T_NATIVE_DOUBLE) : H5Dget_type(*m_handle));
    check(H5Dread(*m_handle, type, memorySpace, fileSpace, H5P_DEFAULT, target));
}

void DatasetReader::readRows(const Box& tile, const std::function<void(uint64_t, std::span<std::byte>)>& sink)
{
    struct Rows {
        std::vector<hvl_t> list;
        ~Rows()
        {
            const Lock lock;
            for (const hvl_t& row : list)
                H5free_memory(row.p);
        }
    } rows{std::vector<hvl_t>(volume(tile.extent))};
    readThroughLibrary(tile, rows.list.data());
    for (size_t i = 0; i < rows.list.size(); ++i)
        sink(i, {static_cast<std::byte*>(rows.list[i].p), rows.list[i].len * sizeOf(m_dataset.type)});
}

} // namespace calibscope::hdf5
