#pragma once

#include "core/quant/scheme.h"
#include "core/tensors/layer_values.h"

namespace calibscope {

/// Which of a layer's values share a scale, when there is one for each channel or block. Regions are numbered in
/// row-major order.
class Regions {
public:
    /// The whole layer as one region.
    Regions() = default;
    /// Throws Error, with the reason, if the layer's shape does not allow it.
    Regions(const Granularity& granularity, const Shape& shape);

    size_t count() const { return m_count; }

    /// Calls `visit(region, values)` for each stretch of the slab that lies in one region.
    void forEachRun(const Slab& slab, const std::function<void(size_t, std::span<const float>)>& visit) const;

    bool operator==(const Regions&) const = default;

private:
    struct Cut {
        size_t axis;
        uint64_t extent; ///< Of one region.
        uint64_t regions;

        bool operator==(const Cut&) const = default;
    };

    std::vector<Cut> m_cuts; ///< By ascending axis.
    size_t m_count = 1;
};

} // namespace calibscope
