#pragma once

#include "core/summary/metrics.h"
#include "core/summary/scale_groups.h"
#include "core/summary/scan.h"

namespace calibscope {

/// Quantizes and dequantizes the real values. Each set holds one quantizer for every group; all sets are
/// measured in the same pass.
std::vector<Metrics> measureExactly(const Scan& scan, const ScaleGroups& groups,
                                    std::span<const std::vector<Quantizer>> sets);

} // namespace calibscope
