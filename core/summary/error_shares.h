#pragma once

#include "core/quant/dynamic_quantizer.h"
#include "core/summary/regions.h"
#include "core/summary/scan.h"

namespace calibscope {

/// For each record of each axis's `AxisExtents`, its share of the layer's squared predicted error.
using ErrorShares = ByRole<std::vector<double>>;

/// One pass, with a quantizer for each region. Unless `weighted`, all values are equally
/// important. All shares are 0 if there is no error. Throws Error and Cancelled.
ErrorShares measureErrorShares(const Scan& scan, const Regions& regions, std::span<const Quantizer> quantizers,
                               bool weighted);
ErrorShares measureErrorShares(const Scan& scan, const DynamicQuantizer& quantizer, bool weighted);

} // namespace calibscope
