// How a layer's values reach the rest of core: in blocks small enough to stay in the processor's cache.
#pragma once

#include "core/dump/box.h"

#include <functional>
#include <string>

namespace calibscope {

/// In a layer's shape: the batches disagree about this extent.
constexpr uint64_t varyingExtent = 0;

/// A layer as one tensor, whatever number of datasets and files it is pooled from.
struct LayerInfo {
    std::string name; ///< Valid UTF-8.
    std::string opType;
    std::string storedType;
    Shape shape;
    std::optional<size_t> sampleAxis;
    std::optional<size_t> channelAxis;
    uint64_t storedValues = 0; ///< For progress. An estimate for ragged data.
    bool hasGaps = false;      ///< Some positions within `shape` hold no value.
    std::string scaleFrom;     ///< The layer whose scale a deployed graph uses for this one, if not its own.
    bool fused = false;        ///< That layer is a ReLU or Clip of this one, which discards the rest.

    uint64_t sampleCount() const { return sampleAxis ? shape[*sampleAxis] : 0; }
    uint64_t channelCount() const { return channelAxis ? shape[*channelAxis] : 0; }
};

/// "16×256×14×14", with "?" for an extent that varies.
std::string shapeText(const Shape& shape);

/// "PURPOSE needs the dump: …", without a full stop.
std::string needsDumpText(std::string_view purpose);

/// An axis as Python counts them, if the shape has it.
std::optional<size_t> resolveAxis(int64_t axis, const Shape& shape);

constexpr size_t blockCapacity = size_t{1} << 15;

struct Block {
    std::span<const float> values; ///< At most `blockCapacity`. A finite number beyond float32 is ±FLT_MAX here.
    std::span<const double> exact; ///< The same values, where float32 cannot hold the stored type; else empty.
    Box box;                       ///< Where they lie in the layer.
    bool integers = false;
    size_t blanked = 0; ///< How many of the NaNs only stand for values that a selection leaves out.
};

using BlockSink = std::function<void(const Block&)>;

/// One layer's values, in pieces that any threads may read at once and in any order.
class BlockSource {
public:
    virtual ~BlockSource() = default;

    virtual const LayerInfo& info() const = 0;
    virtual uint64_t pieceCount() const = 0;
    /// False for a layer of a summary file, where `read` always throws.
    virtual bool holdsValues() const { return true; }
    /// A block is valid only during the call that passes it. Throws Error.
    virtual void read(uint64_t piece, const BlockSink& sink) const = 0;
    /// Once all is read: whether some dataset ends in rows of its fill value, as a preallocated one does.
    virtual bool sawTrailingFill() const { return false; }
};

} // namespace calibscope
