#pragma once

#include "core/quant/dynamic_quantizer.h"
#include "core/summary/metrics.h"
#include "core/summary/regions.h"
#include "core/summary/scan.h"

namespace calibscope {

/// Quantizes and dequantizes the real values. Each set holds one quantizer for every region; all sets are
/// measured in the same pass.
std::vector<Metrics> measureExactly(const Scan& scan, const Regions& regions,
                                    std::span<const std::vector<Quantizer>> sets);

/// The same for run-time scales, all in one pass.
std::vector<Metrics> measureExactly(const Scan& scan, std::span<const DynamicQuantizer> quantizers);

} // namespace calibscope
