#include "core/tensors/npy/zip_directory.h"

#include "core/base/text.h"
#include "core/tensors/foreign_file.h"

#include <fmt/core.h>
#include <zip.h>

#include <algorithm>
#include <memory>

namespace calibscope::npy {
namespace {

/// libzip reads the file through this. It does not tell where a member's bytes lie, which threads need in order to
/// share an archive, so we note where it looks for them.
struct Source {
    const InputFile& file;
    uint64_t position = 0;
    uint64_t lastRead = 0;
    zip_error_t error{};

    zip_int64_t read(std::span<std::byte> target)
    {
        try {
            lastRead = position;
            position += file.readAt(position, target);
            return static_cast<zip_int64_t>(position - lastRead);
        } catch (const Error&) {
            zip_error_set(&error, ZIP_ER_READ, EIO);
            return -1;
        }
    }

    static zip_int64_t serve(void* state, void* data, zip_uint64_t length, zip_source_cmd_t command)
    {
        Source& source = *static_cast<Source*>(state);
        const uint64_t size = source.file.stamp().size;
        switch (command) {
        case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_SEEKABLE;
        case ZIP_SOURCE_READ: return source.read({static_cast<std::byte*>(data), length});
        case ZIP_SOURCE_TELL: return static_cast<zip_int64_t>(source.position);
        case ZIP_SOURCE_ERROR: return zip_error_to_data(&source.error, data, length);
        case ZIP_SOURCE_SEEK: {
            const auto to = zip_source_seek_compute_offset(source.position, size, data, length, &source.error);
            source.position = to < 0 ? source.position : static_cast<uint64_t>(to);
            return to < 0 ? -1 : 0;
        }
        case ZIP_SOURCE_STAT:
            static_cast<zip_stat_t*>(data)->size = size;
            static_cast<zip_stat_t*>(data)->valid |= ZIP_STAT_SIZE;
            return sizeof(zip_stat_t);
        default: return 0;
        }
    }
};

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

Error damaged(const Path& path, std::string_view problem)
{
    return fileError(path, {Cause::BadFile, fmt::format("is a damaged zip archive: {}", problem)});
}

Archive openArchive(const Path& path, Source& source)
{
    zip_error_t error{};
    const std::unique_ptr<zip_error_t, decltype(&zip_error_fini)> cleanup(&error, zip_error_fini);
    zip_source_t* bytes = zip_source_function_create(Source::serve, &source, &error);
    if (zip_t* archive = bytes ? zip_open_from_source(bytes, ZIP_RDONLY, &error) : nullptr)
        return {archive, zip_discard};
    zip_source_free(bytes);
    // It starts as an archive does, so what is missing is the directory at its end. Newer versions of libzip have
    // a code of their own for that.
    constexpr int truncatedZip = 35;
    if (const int code = zip_error_code_zip(&error); code == ZIP_ER_NOZIP || code == truncatedZip)
        throw fileError(path, truncationFailure());
    throw damaged(path, zip_error_strerror(&error));
}

std::optional<uint64_t> offsetOf(zip_t* archive, uint64_t index, const Source& source)
{
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> member(
        zip_fopen_index(archive, index, ZIP_FL_COMPRESSED), zip_fclose);
    char first = 0;
    return member && zip_fread(member.get(), &first, 1) == 1 ? std::optional(source.lastRead) : std::nullopt;
}

void requireApart(const Path& path, std::span<const ZipEntry> entries)
{
    std::vector<const ZipEntry*> placed;
    for (const ZipEntry& entry : entries) {
        if (entry.offset > 0)
            placed.push_back(&entry);
    }
    std::ranges::stable_sort(placed, {}, &ZipEntry::offset);
    const auto overlap = std::ranges::adjacent_find(
        placed, [](const ZipEntry* a, const ZipEntry* b) { return a->offset + a->packedSize > b->offset; });
    if (overlap != placed.end())
        throw damaged(path,
                      fmt::format("{} and {} overlap", inQuotes(overlap[0]->name), inQuotes(overlap[1]->name)));
}

} // namespace

std::vector<ZipEntry> readZipDirectory(const Path& path, const InputFile& file, const std::stop_token& stop)
{
    Source source{file};
    const Archive archive = openArchive(path, source);
    std::vector<ZipEntry> entries;
    const auto count = static_cast<uint64_t>(zip_get_num_entries(archive.get(), 0));
    for (uint64_t index = 0; index < count; ++index) {
        if (stop.stop_requested())
            throw Cancelled{};
        zip_stat_t status{};
        if (zip_stat_index(archive.get(), index, ZIP_FL_ENC_RAW, &status) != 0)
            throw damaged(path, zip_strerror(archive.get()));
        ZipEntry entry{.name = validUtf8(status.name),
                       .packedSize = status.comp_size,
                       .size = status.size,
                       .crc = status.crc};
        if (entry.name.ends_with('/'))
            continue;
        if (status.encryption_method == ZIP_EM_NONE && status.comp_method == ZIP_CM_STORE)
            entry.packing = ZipEntry::Packing::Stored;
        else if (status.encryption_method == ZIP_EM_NONE && status.comp_method == ZIP_CM_DEFLATE)
            entry.packing = ZipEntry::Packing::Deflated;
        if (entry.packing != ZipEntry::Packing::Other && entry.packedSize > 0) {
            const auto offset = offsetOf(archive.get(), index, source);
            if (!offset || *offset > file.stamp().size || entry.packedSize > file.stamp().size - *offset)
                throw damaged(path, fmt::format("{} lies outside the file", inQuotes(entry.name)));
            entry.offset = *offset;
        }
        entries.push_back(std::move(entry));
    }
    requireApart(path, entries);
    return entries;
}

} // namespace calibscope::npy
