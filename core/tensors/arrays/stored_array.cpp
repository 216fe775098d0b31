#include "core/tensors/arrays/stored_array.h"

#include "core/tensors/arrays/column_major.h"
#include "core/tensors/layer_values.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace calibscope::arrays {
namespace {

/// By the rules for HDF5's integers and opaque bytes. Returns false unless the values are real numbers.
bool settleType(const StoredArray& array, std::optional<ValueType> readAs, Entry& entry)
{
    const size_t size = array.type ? sizeOf(*array.type) : array.opaqueSize;
    const bool mayBeBits = !array.type || isInteger(*array.type);
    if (mayBeBits && readAs && sizeOf(*readAs) == size) {
        entry.dataset.type = *readAs;
    } else if (array.type) {
        entry.dataset.type = *array.type;
        entry.mayBeBFloat16 = mayBeBits && size == 2;
    } else if (size == 2) {
        entry.dataset.type = ValueType::BFloat16;
        entry.typeAssumed = true;
    } else {
        if (size == 1)
            entry.skipDetail = "bytes of no stated type; if they are float8, read them as fp8-e4m3 or fp8-e5m2";
        return false;
    }
    entry.dataset.byteSwapped = array.bigEndian != (std::endian::native == std::endian::big);
    return true;
}

} // namespace

Entry entryFor(const StoredArray& array, std::optional<ValueType> readAs)
{
    Entry entry;
    if (array.failure) {
        entry.failure = {array.failure->cause, fmt::format("it {}.", array.failure->message)};
        return entry;
    }
    Dataset& dataset = entry.dataset;
    dataset.shape = array.shape.empty() ? Shape{1} : array.shape;
    dataset.spaceRank = dataset.shape.size();
    if (!settleType(array, readAs, entry))
        entry.skip = SkipReason::NotNumeric;
    else if (volume(dataset.shape) == 0)
        entry.skip = SkipReason::Empty;
    else if (isInteger(dataset.type) && (sizeOf(dataset.type) == 8 || dataset.shape.size() == 1))
        entry.skip = volume(dataset.shape) == 1 ? SkipReason::Scalar : SkipReason::SideData;
    if (entry.skip)
        return entry;

    dataset.access = array.deflated ? Dataset::Access::Deflated : Dataset::Access::Direct;
    dataset.offset = array.offset;
    dataset.member = array.member;
    dataset.columnMajor =
        array.columnMajor && std::ranges::count_if(dataset.shape, [](uint64_t extent) { return extent > 1; }) > 1;
    dataset.tile = dataset.columnMajor ? columnMajorTile(dataset.shape, !array.deflated)
                                       : unbrokenTile(dataset.shape, slabCapacity);
    return entry;
}

} // namespace calibscope::arrays
