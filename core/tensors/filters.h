// HDF5's chunk filters, undone outside the library, so that workers decode in parallel and need no plugin.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace calibscope {

/// The numbers that The HDF Group has registered.
enum FilterId : int {
    DeflateFilter = 1,
    ShuffleFilter = 2,
    Fletcher32Filter = 3,
    LzfFilter = 32000,
    BloscFilter = 32001,
    Lz4Filter = 32004,
    ZstdFilter = 32015,
};

struct Filter {
    int id = 0;
    std::string name;
    std::vector<unsigned> parameters;
};

/// Scratch memory that is never cleared, so that pages nobody writes cost nothing.
class Buffer {
public:
    /// Discards the contents.
    std::span<std::byte> reset(size_t size);
    void shrink(size_t size) { m_size = size; }
    std::span<std::byte> bytes() const { return {m_start, m_size}; }

private:
    std::unique_ptr<std::byte[]> m_memory;
    std::byte* m_start = nullptr; ///< On a cache line, so that no vector load straddles two.
    size_t m_capacity = 0;
    size_t m_size = 0;
};

bool canUndo(int filterId);

/// Replaces `data` by what went into the filter, which may be `limit` bytes at most. `spare` is scratch.
/// Throws Error if the data is damaged.
void undoFilter(const Filter& filter, Buffer& data, Buffer& spare, size_t limit);

/// Undoes a whole pipeline, except the filters whose bit is set in `skipMask`. The result has `size` bytes.
void decodeChunk(std::span<const Filter> pipeline, uint32_t skipMask, Buffer& data, Buffer& spare, size_t size);

} // namespace calibscope
