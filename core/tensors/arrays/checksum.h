// The CRC-32 of a zip archive's member, from runs that any threads read in any order.
#pragma once

#include "core/tensors/dataset.h"

#include <functional>
#include <mutex>

namespace calibscope::arrays {

/// Of what `earlier` is the CRC of, followed by the bytes.
uint32_t crcOf(std::span<const std::byte> bytes, uint32_t earlier = 0);
/// Of the `size` bytes that follow a header, from the CRC of both.
uint32_t crcAfterHeader(uint32_t whole, uint32_t header, uint64_t size);
/// Throws Error, with a predicate for a message, unless `found` is that of the member's values.
void requireCrc(const ZipMember& member, uint32_t found);

/// Thread-safe. Once every run has been seen, each call throws Error if the sum is wrong.
class Checksum {
public:
    /// The dataset is a member that is not deflated, and outlives this.
    explicit Checksum(const Dataset& dataset);

    /// For a tile of a row-major dataset.
    void add(const Box& run, std::span<const std::byte> bytes);
    /// Adds the runs that nobody has yet. `read` takes the place of a run's first value, and their number.
    void complete(const std::function<std::span<const std::byte>(uint64_t, uint64_t)>& read);

private:
    bool lacks(uint64_t index);

    const Dataset& m_dataset;
    Box m_whole; ///< With its axes in the file's order.
    Tiling m_runs;
    std::mutex m_completing;
    uint64_t m_completed = 0; ///< The runs before it have been seen.
    std::mutex m_mutex;
    std::vector<bool> m_seen;
    uint64_t m_missing;
    uint32_t m_sum = 0;
};

} // namespace calibscope::arrays
