// How a layer's values reach the rest of core: in slabs small enough to stay in the processor's cache.
#pragma once

#include "core/tensors/layer_info.h"

#include <functional>

namespace calibscope {

constexpr size_t slabCapacity = size_t{1} << 15;

/// Where a part's rows lie along the layer's last axis. A slab may hold only a stretch of each.
struct RowSpan {
    uint64_t start = 0;
    uint64_t length = 0; ///< 0 if the slab cuts rows and its positions mean nothing.
};

struct Slab {
    std::span<const float> values; ///< At most `slabCapacity`. A finite number beyond float32 is ±FLT_MAX here.
    std::span<const double> exact; ///< The same values, where float32 cannot hold the stored type; else empty.
    Box box;                       ///< Where they lie in the layer.
    bool integers = false;
    size_t blanked = 0; ///< How many of the NaNs only stand for values that a selection leaves out.
    /// Reads the importance of each value, NaN where that fails. Unset if these values have none.
    std::function<std::span<const float>()> importance;
    RowSpan row;
};

using SlabSink = std::function<void(const Slab&)>;

/// One layer's values, in pieces that any threads may read at once and in any order.
class LayerValues {
public:
    virtual ~LayerValues() = default;

    virtual const LayerInfo& info() const = 0;
    virtual uint64_t pieceCount() const = 0;
    /// False for a layer of a summary file, where `read` always throws.
    virtual bool holdsValues() const { return true; }
    /// A slab is valid only during the call that passes it. Throws Error.
    virtual void read(uint64_t piece, const SlabSink& sink) const = 0;
    /// Once all is read: whether some dataset ends in rows of its fill value, as a preallocated one does.
    virtual bool sawTrailingFill() const { return false; }
};

} // namespace calibscope
