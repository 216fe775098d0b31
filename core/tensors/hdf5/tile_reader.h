// Fetches a dataset's stored bytes. Only raw input and output happens under the library's lock.
#pragma once

#include "core/tensors/borrowed_buffer.h"
#include "core/tensors/tensor_store.h"

#include <list>
#include <mutex>

namespace calibscope::hdf5 {

class Handle;

/// Keeps the last few files of a dump open for the length of a job. Thread-safe.
class OpenFiles : public OpenStore {
public:
    explicit OpenFiles(std::span<const DumpFile> files) : m_files(files) {}

    std::unique_ptr<TileReader> tilesOf(const Dataset& dataset) override;

    std::shared_ptr<const InputFile> plain(size_t file);
    std::shared_ptr<const Handle> library(size_t file);

private:
    struct Slot {
        size_t file;
        std::shared_ptr<const InputFile> plain;
        std::shared_ptr<const Handle> library;
    };

    Slot& slot(size_t file);

    std::span<const DumpFile> m_files;
    std::mutex m_mutex;
    std::list<Slot> m_recent;
};

class DatasetReader : public TileReader {
public:
    DatasetReader(OpenFiles& files, const Dataset& dataset);
    ~DatasetReader() override;

    std::span<std::byte> read(const Box& tile) override;
    void readRows(const Box& tile, const std::function<void(uint64_t, std::span<std::byte>)>& sink) override;

private:
    std::span<std::byte> readChunk(const Box& tile);
    void readThroughLibrary(const Box& tile, void* target);

    const Dataset& m_dataset;
    std::shared_ptr<const InputFile> m_plain;
    std::shared_ptr<const Handle> m_file;
    std::unique_ptr<Handle> m_handle;
    BorrowedBuffer m_buffer;
};

} // namespace calibscope::hdf5
