#include "core/tensors/arrays/checksum.h"

#include "core/tensors/layer_values.h"

#include <libdeflate.h>
#include <zlib.h>

namespace calibscope::arrays {
namespace {

/// A CRC is linear: that of a whole is the exclusive or of those of its runs, each moved past the bytes after it.
uint32_t movedPast(uint32_t crc, uint64_t bytes)
{
    return static_cast<uint32_t>(crc32_combine(crc, 0, static_cast<z_off_t>(bytes)));
}

} // namespace

uint32_t crcOf(std::span<const std::byte> bytes, uint32_t earlier)
{
    return bytes.empty() ? earlier : libdeflate_crc32(earlier, bytes.data(), bytes.size());
}

uint32_t crcAfterHeader(uint32_t whole, uint32_t header, uint64_t size)
{
    return whole ^ movedPast(header, size);
}

void requireCrc(const ZipMember& member, uint32_t found)
{
    if (found != member.valuesCrc)
        throw Error(Cause::DamagedChunk, "is damaged: its CRC checksum does not match");
}

Checksum::Checksum(const Dataset& dataset)
    : m_dataset(dataset),
      m_whole(Box::whole(dataset.columnMajor ? reversed(dataset.shape) : dataset.shape)),
      m_runs(m_whole, dataset.columnMajor ? unbrokenTile(m_whole.extent, slabCapacity) : dataset.tile),
      m_seen(m_runs.count()),
      m_missing(m_runs.count())
{}

bool Checksum::lacks(uint64_t index)
{
    const std::lock_guard lock(m_mutex);
    if (m_missing == 0)
        requireCrc(*m_dataset.member, m_sum);
    return !m_seen[index];
}

void Checksum::add(const Box& run, std::span<const std::byte> bytes)
{
    const uint64_t index = m_runs.indexOf(run.start);
    if (!lacks(index))
        return;
    const uint64_t valuesAfter = volume(m_whole.extent) - m_whole.offsetOf(run.start) - volume(run.extent);
    const uint32_t share = movedPast(crcOf(bytes), valuesAfter * sizeOf(m_dataset.type));

    const std::lock_guard lock(m_mutex);
    if (!m_seen[index]) {
        m_seen[index] = true;
        m_sum ^= share;
        --m_missing;
    }
    if (m_missing == 0)
        requireCrc(*m_dataset.member, m_sum);
}

void Checksum::complete(const std::function<std::span<const std::byte>(uint64_t, uint64_t)>& read)
{
    const std::lock_guard lock(m_completing);
    for (; m_completed < m_runs.count(); ++m_completed) {
        if (lacks(m_completed)) {
            const Box run = m_runs.trimmedTile(m_completed);
            add(run, read(m_whole.offsetOf(run.start), volume(run.extent)));
        }
    }
    requireCrc(*m_dataset.member, m_sum);
}

} // namespace calibscope::arrays
