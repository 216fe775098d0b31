// Fetches a dataset's stored bytes. Only raw input and output happens under the library's lock.
#pragma once

#include "core/dump/dataset.h"

#include <functional>
#include <list>
#include <mutex>

namespace calibscope::hdf5 {

class Handle;

/// Keeps the last few files of a dump open for the length of a job. Thread-safe.
class OpenFiles {
public:
    explicit OpenFiles(std::span<const DumpFile> files) : m_files(files) {}

    std::shared_ptr<const InputFile> plain(size_t file);
    std::shared_ptr<const Handle> library(size_t file);

    /// Throws Error if a file that holds the dataset is no longer the one that was listed.
    void requireUnchanged(const Dataset& dataset) const;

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

/// Reads tiles of one dataset on one thread. The bytes are valid until that thread's next read.
class TileReader {
public:
    TileReader(OpenFiles& files, const Dataset& dataset);
    ~TileReader();

    /// `tile` comes from `Dataset::tileAt`.
    std::span<std::byte> read(const Box& tile);

    /// For ragged data: calls `sink` with each row's place in the tile, and its bytes.
    void readRows(const Box& tile, const std::function<void(uint64_t, std::span<std::byte>)>& sink);

private:
    std::span<std::byte> readChunk(const Box& tile);
    void readThroughLibrary(const Box& tile, void* target);

    const Dataset& m_dataset;
    std::shared_ptr<const InputFile> m_plain;
    std::shared_ptr<const Handle> m_file;
    std::unique_ptr<Handle> m_handle;
};

} // namespace calibscope::hdf5
