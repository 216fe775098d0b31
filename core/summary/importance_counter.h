#pragma once

#include "core/summary/summary.h"

#include <memory>

namespace calibscope {

/// Sums importance by bin, on one thread. Adding to 128 bits is slow, so a term goes to just one of its bin's
/// 64-bit limbs, which overlap and are carried only in `drain`.
class ImportanceCounter {
public:
    /// No limb can overflow within this many values.
    static constexpr uint64_t capacity = uint64_t{1} << 24;

    ImportanceCounter();
    ~ImportanceCounter();
    ImportanceCounter(const ImportanceCounter&) = delete;
    ImportanceCounter& operator=(const ImportanceCounter&) = delete;

    uint64_t pending() const { return m_pending; }
    void add(std::span<const float> values, std::span<const float> importance, ImportanceCounts& counts);
    /// Moves the sums into the Summary, whose counts must already have a bin for each value that was added.
    void drain(Summary& summary);

private:
    struct Table;
    static thread_local std::unique_ptr<Table> spare;

    std::unique_ptr<Table> m_table;
    uint64_t m_pending = 0;
};

} // namespace calibscope
