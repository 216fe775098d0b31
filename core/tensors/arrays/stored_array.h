// An array as a header describes it, in any of the formats that store plain arrays.
#pragma once

#include "core/tensors/dataset.h"

namespace calibscope::arrays {

/// As in NumPy.
constexpr size_t mostAxes = 64;

struct StoredArray {
    std::string key; ///< Empty in a file that has room for one array only.
    std::optional<ValueType> type;
    size_t opaqueSize = 0; ///< Of values whose type is not stated. With neither, it holds no real numbers.
    bool bigEndian = false;
    bool columnMajor = false;
    Shape shape;
    uint64_t offset = 0; ///< Of the values, or of the deflated stream.
    bool deflated = false;
    std::optional<ZipMember> member;
    std::optional<Failure> failure; ///< Its message is a predicate, such as "is truncated".
};

/// The bytes that the values take. It saturates.
inline uint64_t byteCount(const Shape& shape, uint64_t valueSize)
{
    return volume(std::array{volume(shape), valueSize});
}

/// Of at most eight bytes.
inline uint64_t littleEndian(std::string_view bytes)
{
    uint64_t number = 0;
    for (size_t i = bytes.size(); i-- > 0;)
        number = number << 8 | static_cast<unsigned char>(bytes[i]);
    return number;
}

/// All but its place in the listing.
Entry entryFor(const StoredArray& array, std::optional<ValueType> readAs);

} // namespace calibscope::arrays
