#pragma once

#include "core/archive/catalog.h"

namespace calibscope::archive {

/// `-o *.calsum` makes the first shard the output, and its dump may be gone. So this throws Error if the summary
/// at `path` has a layer of a dump that `merge` lacks, unless it is an earlier merge and that dump was captured
/// again.
void requireNoShardLost(const Path& path, const Catalog& merge, const std::stop_token& stop);

} // namespace calibscope::archive
