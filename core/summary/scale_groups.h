#pragma once

#include "core/dump/block.h"
#include "core/quant/scheme.h"

namespace calibscope {

/// Which of a layer's values share a scale, when there is one for each channel or block. Groups are numbered in
/// row-major order.
class ScaleGroups {
public:
    /// The whole layer as one group.
    ScaleGroups() = default;
    /// Throws Error, with the reason, if the layer's shape does not allow it.
    ScaleGroups(const Granularity& granularity, const Shape& shape);

    size_t count() const { return m_count; }

    /// Calls `visit(group, values)` for each stretch of the block that lies in one group.
    void forEachRun(const Block& block, const std::function<void(size_t, std::span<const float>)>& visit) const;

    bool operator==(const ScaleGroups&) const = default;

private:
    struct Cut {
        size_t axis;
        uint64_t extent; ///< Of one group.
        uint64_t groups;

        bool operator==(const Cut&) const = default;
    };

    std::vector<Cut> m_cuts; ///< By ascending axis.
    size_t m_count = 1;
};

} // namespace calibscope
