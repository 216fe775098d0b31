#pragma once

#include "core/tensors/borrowed_buffer.h"
#include "core/tensors/dataset.h"

#include <zlib.h>

namespace calibscope::arrays {

/// Unpacks a deflated stream of a file from its start, in flat memory. All that can fail throws Error, with a
/// predicate for a message.
class Inflater {
public:
    Inflater(const InputFile& file, uint64_t offset, uint64_t packedSize);
    ~Inflater();
    Inflater(const Inflater&) = delete;
    Inflater& operator=(const Inflater&) = delete;

    /// Fills `target` with the next bytes.
    void read(std::span<std::byte> target);

private:
    void refill();

    const InputFile& m_file;
    uint64_t m_next;
    uint64_t m_end;
    size_t m_refillSize = 512; ///< It grows, since a listing wants only a header.
    z_stream m_stream{};
    BorrowedBuffer m_packed;
};

} // namespace calibscope::arrays
