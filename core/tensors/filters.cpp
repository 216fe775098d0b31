#include "core/tensors/filters.h"

#include "core/base/error.h"
#include "core/tensors/value_type.h"

#include <blosc.h>
#include <fmt/core.h>
#include <libdeflate.h>
#include <lz4.h>
#include <zstd.h>
extern "C" {
#include <lzf.h>
}

#include <algorithm>
#include <array>
#include <climits>
#include <optional>

namespace calibscope {
namespace {

using Input = std::span<const std::byte>;
using Output = std::span<std::byte>;
/// The number of bytes decoded; empty if the input is damaged or would overflow the output.
using Decoded = std::optional<size_t>;

uint64_t bigEndian(Input bytes)
{
    uint64_t value = 0;
    for (const std::byte byte : bytes)
        value = value << 8 | std::to_integer<uint64_t>(byte);
    return value;
}

Decoded inflate(Input input, Output output)
{
    thread_local const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decoder(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    size_t size = 0;
    const auto result =
        libdeflate_zlib_decompress(decoder.get(), input.data(), input.size(), output.data(), output.size(), &size);
    return result == LIBDEFLATE_SUCCESS ? Decoded(size) : std::nullopt;
}

Decoded decodeLzf(Input input, Output output)
{
    const unsigned size = lzf_decompress(input.data(), static_cast<unsigned>(input.size()), output.data(),
                                         static_cast<unsigned>(output.size()));
    return size > 0 ? Decoded(size) : std::nullopt;
}

Decoded decodeBlosc(Input input, Output output)
{
    size_t declared = 0;
    if (blosc_cbuffer_validate(input.data(), input.size(), &declared) != 0 || declared > output.size())
        return std::nullopt;
    const int size = blosc_decompress_ctx(input.data(), output.data(), declared, 1);
    return size > 0 ? Decoded(size) : std::nullopt;
}

/// The total size (8 bytes) and the block size (4), then each block behind its stored size (4). A block that
/// did not shrink is stored as it was.
Decoded decodeLz4(Input input, Output output)
{
    if (input.size() < 12)
        return std::nullopt;
    const uint64_t total = bigEndian(input.first(8));
    const uint64_t blockSize = bigEndian(input.subspan(8, 4));
    if (total > output.size() || blockSize == 0 || blockSize > INT_MAX)
        return std::nullopt;
    input = input.subspan(12);
    for (output = output.first(total); !output.empty();) {
        const size_t size = std::min<size_t>(blockSize, output.size());
        const uint64_t stored = input.size() < 4 ? UINT64_MAX : bigEndian(input.first(4));
        if (stored > INT_MAX || stored > input.size() - 4)
            return std::nullopt;
        const auto* from = reinterpret_cast<const char*>(input.data() + 4);
        auto* to = reinterpret_cast<char*>(output.data());
        if (stored == size)
            std::copy_n(from, size, to);
        else if (LZ4_decompress_safe(from, to, static_cast<int>(stored), static_cast<int>(size)) !=
                 static_cast<int>(size))
            return std::nullopt;
        input = input.subspan(4 + stored);
        output = output.subspan(size);
    }
    return total;
}

Decoded decodeZstd(Input input, Output output)
{
    thread_local const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> decoder(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
    const size_t size =
        ZSTD_decompressDCtx(decoder.get(), output.data(), output.size(), input.data(), input.size());
    return ZSTD_isError(size) ? std::nullopt : Decoded(size);
}

struct Codec {
    int id;
    const char* name;
    Decoded (*decode)(Input, Output);
};

const Codec* findCodec(int id)
{
    static constexpr std::array<Codec, 5> codecs{{
        {DeflateFilter, "gzip", inflate},
        {LzfFilter, "LZF", decodeLzf},
        {BloscFilter, "Blosc", decodeBlosc},
        {Lz4Filter, "LZ4", decodeLz4},
        {ZstdFilter, "zstd", decodeZstd},
    }};
    const auto* found = std::ranges::find(codecs, id, &Codec::id);
    return found != codecs.end() ? found : nullptr;
}

[[noreturn]] void throwDamaged(const std::string& how)
{
    throw Error(Cause::DamagedChunk, fmt::format("a chunk is damaged: {}.", how));
}

uint32_t fletcher32(Input bytes)
{
    // Sums of big-endian words modulo 65535, in which a non-zero multiple is written as 65535.
    const auto reduce = [](uint64_t sum) { return sum == 0 ? 0 : (sum - 1) % 65535 + 1; };
    uint64_t low = 0;
    uint64_t high = 0;
    while (!bytes.empty()) {
        const Input run = bytes.first(std::min<size_t>(bytes.size(), size_t{1} << 20));
        for (size_t i = 0; i < run.size(); i += 2) {
            low += std::to_integer<uint64_t>(run[i]) << 8;
            low += i + 1 < run.size() ? std::to_integer<uint64_t>(run[i + 1]) : 0;
            high += low;
        }
        low = reduce(low);
        high = reduce(high);
        bytes = bytes.subspan(run.size());
    }
    return static_cast<uint32_t>(high << 16 | low);
}

void stripChecksum(Buffer& data)
{
    const Input bytes = data.bytes();
    if (bytes.size() < 4)
        throwDamaged("its checksum is missing");
    const uint32_t stored = __builtin_bswap32(static_cast<uint32_t>(bigEndian(bytes.last(4))));
    const uint32_t computed = fletcher32(bytes.first(bytes.size() - 4));
    // HDF5 before 1.6.3 swapped the bytes of each half, and the library still accepts that.
    const uint32_t legacy = (computed & 0x00FF00FF) << 8 | (computed >> 8 & 0x00FF00FF);
    if (stored != computed && stored != legacy)
        throwDamaged("its checksum does not match");
    data.shrink(bytes.size() - 4);
}

} // namespace

std::span<std::byte> Buffer::reset(size_t size)
{
    if (size > m_capacity) {
        m_memory.reset();
        m_capacity = 0;
        constexpr size_t line = 64;
        size_t room = size + line;
        m_memory = std::make_unique_for_overwrite<std::byte[]>(room);
        void* start = m_memory.get();
        m_start = static_cast<std::byte*>(std::align(line, size, start, room));
        m_capacity = size;
    }
    m_size = size;
    return bytes();
}

bool canUndo(int filterId)
{
    return filterId == ShuffleFilter || filterId == Fletcher32Filter || findCodec(filterId);
}

void undoFilter(const Filter& filter, Buffer& data, Buffer& spare, size_t limit)
{
    const Input input = data.bytes();
    if (input.empty())
        throwDamaged("it is empty");
    if (filter.id == Fletcher32Filter)
        return stripChecksum(data);
    if (filter.id == ShuffleFilter) {
        if (filter.parameters.empty() || filter.parameters[0] == 0)
            throwDamaged("its shuffle filter has no value size");
        unshuffle(input, filter.parameters[0], spare.reset(input.size()).data());
    } else {
        const Codec& codec = *findCodec(filter.id);
        const Decoded size = codec.decode(input, spare.reset(limit));
        if (!size)
            throwDamaged(fmt::format("its {} data is corrupt, or inflates past the chunk's size", codec.name));
        spare.shrink(*size);
    }
    std::swap(data, spare);
}

void decodeChunk(std::span<const Filter> pipeline, uint32_t skipMask, Buffer& data, Buffer& spare, size_t size)
{
    for (size_t i = pipeline.size(); i-- > 0;) {
        // What an earlier filter wrote can exceed the chunk: it may have added a checksum, or failed to compress.
        if ((skipMask >> i & 1) == 0)
            undoFilter(pipeline[i], data, spare, i == 0 ? size : size + size / 8 + 1024);
    }
    if (data.bytes().size() != size)
        throwDamaged(fmt::format("it holds {} bytes instead of {}", data.bytes().size(), size));
}

} // namespace calibscope
