#pragma once

#include "core/base/indexed.h"
#include "core/tensors/axis_role.h"
#include "core/tensors/box.h"
#include "core/tensors/kernel_use.h"

#include <string>

namespace calibscope {

/// A layer's place in its dump.
enum class LayerId : uint32_t {};

/// In a layer's shape: the batches disagree about this extent.
constexpr uint64_t varyingExtent = 0;

/// A layer as one tensor, whatever number of datasets and files it is pooled from.
struct LayerInfo {
    std::string name; ///< Valid UTF-8.
    std::string opType;
    std::string storedType;
    Shape shape;
    Axes axes;
    uint64_t storedValues = 0; ///< For progress. An estimate for ragged data.
    bool hasGaps = false;      ///< Some positions within `shape` hold no value.
    std::string scaleFrom;     ///< The layer whose scale a deployed graph uses for this one, if not its own.
    bool fused = false;        ///< That layer is a ReLU or Clip of this one, which discards the rest.
    KernelUse kernel;
    bool hasImportance = false;           ///< For each value of at least one batch.
    std::optional<double> meanImportance; ///< One for all values, where that is all the dump knows.
    uint64_t longestSequence = 0;         ///< Along the token axis, whose extent may vary.
    bool sameTensor = false; ///< It is the very tensor of `scaleFrom`, recorded for another module that reads it.
    std::string cachedBy;    ///< For keys and values: the attention module that caches them.

    /// 0 if no axis has that role.
    uint64_t lengthOf(AxisRole role) const
    {
        return !axes[role] ? 0 : role == AxisRole::Token ? longestSequence : shape[*axes[role]];
    }
};

/// "16×256×14×14", with "?" for an extent that varies.
std::string shapeText(const Shape& shape);

/// "PURPOSE needs the dump: …", without a full stop.
std::string needsDumpText(std::string_view purpose);

/// An axis as Python counts them, if the shape has it.
std::optional<size_t> resolveAxis(int64_t axis, const Shape& shape);

} // namespace calibscope
