#pragma once

#include "core/summary/scan.h"

namespace calibscope {

/// The most values that may wait for the rest of their rows.
constexpr size_t mostWaitingValues = size_t{1} << 23;

/// As `runPass`, but each slab holds whole rows of the last axis, each of `slab.row.length` values. A row that
/// the storage cuts is put together first, so a slab may exceed `slabCapacity`. What was never written is NaN.
void runRowPass(const Scan& scan, const std::function<std::unique_ptr<SlabConsumer>()>& makeConsumer);

} // namespace calibscope
