#include "core/tensors/arrays/inflater.h"

#include <algorithm>

namespace calibscope::arrays {

Inflater::Inflater(const InputFile& file, uint64_t offset, uint64_t packedSize)
    : m_file(file), m_next(offset), m_end(offset + packedSize)
{
    // A negative size means a stream without zlib's own header.
    if (inflateInit2(&m_stream, -MAX_WBITS) != Z_OK)
        throw std::bad_alloc();
}

Inflater::~Inflater()
{
    inflateEnd(&m_stream);
}

void Inflater::read(std::span<std::byte> target)
{
    m_stream.next_out = reinterpret_cast<Bytef*>(target.data());
    m_stream.avail_out = static_cast<uInt>(target.size());
    while (m_stream.avail_out > 0) {
        if (m_stream.avail_in == 0)
            refill();
        const int status = inflate(&m_stream, Z_NO_FLUSH);
        if (status == Z_MEM_ERROR)
            throw std::bad_alloc();
        if (status != Z_OK && (status != Z_STREAM_END || m_stream.avail_out > 0))
            throw Error(Cause::DamagedChunk, "is damaged: its compressed data is invalid, or ends early");
    }
}

void Inflater::refill()
{
    constexpr size_t largestRefill = size_t{1} << 17;
    const auto packed = m_packed.reset(std::min<uint64_t>(m_refillSize, m_end - m_next));
    m_stream.next_in = reinterpret_cast<Bytef*>(packed.data());
    m_stream.avail_in = static_cast<uInt>(m_file.readAt(m_next, packed));
    m_next += m_stream.avail_in;
    m_refillSize = std::min(4 * m_refillSize, largestRefill);
}

} // namespace calibscope::arrays
