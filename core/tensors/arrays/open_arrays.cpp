#include "core/tensors/arrays/open_arrays.h"

#include "core/tensors/arrays/checksum.h"
#include "core/tensors/arrays/column_major.h"
#include "core/tensors/arrays/inflater.h"
#include "core/tensors/layer_values.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace calibscope::arrays {
namespace {

/// Makes tiles of the runs of values that a subclass fetches. Its subclasses' errors have predicates for messages.
class ArrayReader : public TileReader {
public:
    ArrayReader(const Path& path, const Dataset& dataset) : m_file(path), m_dataset(dataset) {}

    std::span<std::byte> read(const Box& tile) final
    {
        const auto bytes = m_tile.reset(volume(tile.extent) * valueSize());
        inSentences([&] {
            if (m_dataset.columnMajor) {
                toRowMajor(columnsOf(tile).data(), tile.extent, valueSize(), bytes.data());
            } else {
                fetch(Box::whole(m_dataset.shape).offsetOf(tile.start), bytes);
            }
            fetched(tile, bytes);
        });
        return bytes;
    }

    void verify() final
    {
        inSentences([&] { checkRest(); });
    }

protected:
    /// `first` is a value's place in the file's order.
    virtual void fetch(uint64_t first, std::span<std::byte> target) = 0;
    virtual void fetched(const Box& /*tile*/, std::span<const std::byte> /*bytes*/) {}
    virtual void checkRest() = 0;

    const InputFile& file() const { return m_file; }
    const Dataset& dataset() const { return m_dataset; }
    size_t valueSize() const { return sizeOf(m_dataset.type); }

private:
    template <typename Step>
    static void inSentences(Step step)
    {
        try {
            step();
        } catch (const Error& error) {
            // The system's own are sentences already.
            if (error.cause() == Cause::Unreadable)
                throw;
            throw Error(error.cause(), fmt::format("it {}.", error.what()));
        }
    }

    std::span<const std::byte> columnsOf(const Box& tile)
    {
        const auto bytes = m_columns.reset(volume(tile.extent) * valueSize());
        const Box whole = Box::whole(reversed(m_dataset.shape));
        const uint64_t first = whole.offsetOf(reversed(tile.start));
        const uint64_t columns = tile.extent.back();
        const uint64_t runs = volume(tile.extent) / columns == whole.stride(0) ? 1 : columns;
        const size_t runSize = bytes.size() / runs;
        for (uint64_t run = 0; run < runs; ++run)
            fetch(first + run * whole.stride(0), bytes.subspan(run * runSize, runSize));
        return bytes;
    }

    InputFile m_file;
    const Dataset& m_dataset;
    BorrowedBuffer m_tile;
    BorrowedBuffer m_columns;
};

class StoredReader : public ArrayReader {
public:
    /// `checksum` is null outside zip archives.
    StoredReader(const Path& path, const Dataset& stored, Checksum* checksum)
        : ArrayReader(path, stored), m_checksum(checksum)
    {}

private:
    void fetch(uint64_t first, std::span<std::byte> target) override
    {
        if (file().readAt(dataset().offset + first * valueSize(), target) != target.size())
            throw Error(Cause::Truncated, "is truncated: the file ends before its data does");
    }

    void fetched(const Box& tile, std::span<const std::byte> bytes) override
    {
        // The runs of a column-major tile are too short to be summed one by one.
        if (dataset().columnMajor)
            checkRest();
        else if (m_checksum)
            m_checksum->add(tile, bytes);
    }

    void checkRest() override
    {
        if (!m_checksum)
            return;
        BorrowedBuffer run;
        m_checksum->complete([&](uint64_t first, uint64_t count) {
            fetch(first, run.reset(count * valueSize()));
            return run.bytes();
        });
    }

    Checksum* m_checksum;
};

class DeflatedReader : public ArrayReader {
public:
    using ArrayReader::ArrayReader;

private:
    void fetch(uint64_t first, std::span<std::byte> target) override
    {
        skipTo(first * valueSize());
        unpack(target);
    }

    void checkRest() override { skipTo(size()); }

    uint64_t size() const { return volume(dataset().shape) * valueSize(); }

    void skipTo(uint64_t position)
    {
        BorrowedBuffer skipped;
        if (!m_stream || position < m_position) {
            m_stream.emplace(file(), dataset().offset, dataset().member->packedSize);
            m_stream->read(skipped.reset(dataset().member->headerSize));
            m_position = m_crc = 0;
        }
        while (m_position < position)
            unpack(skipped.reset(std::min<uint64_t>(position - m_position, slabCapacity * valueSize())));
    }

    void unpack(std::span<std::byte> target)
    {
        m_stream->read(target);
        m_crc = crcOf(target, m_crc);
        m_position += target.size();
        if (m_position == size())
            requireCrc(*dataset().member, m_crc);
    }

    std::optional<Inflater> m_stream;
    uint64_t m_position = 0; ///< In bytes, from the first value.
    uint32_t m_crc = 0;
};

class OpenArrays : public OpenStore {
public:
    explicit OpenArrays(std::span<const DumpFile> files) : m_files(files) {}

    std::unique_ptr<TileReader> tilesOf(const Dataset& dataset) override
    {
        const Path& path = m_files[dataset.id.file].path;
        if (dataset.access == Dataset::Access::Deflated)
            return std::make_unique<DeflatedReader>(path, dataset);
        return std::make_unique<StoredReader>(path, dataset, dataset.member ? &checksumOf(dataset) : nullptr);
    }

private:
    Checksum& checksumOf(const Dataset& dataset)
    {
        const std::lock_guard lock(m_mutex);
        return m_checksums.try_emplace(dataset.id, dataset).first->second;
    }

    std::span<const DumpFile> m_files;
    std::mutex m_mutex;
    std::map<ObjectId, Checksum> m_checksums;
};

} // namespace

std::unique_ptr<OpenStore> openArrays(std::span<const DumpFile> files)
{
    return std::make_unique<OpenArrays>(files);
}

} // namespace calibscope::arrays
