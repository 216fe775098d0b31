// The number types found in dumps, and their conversion to float.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

namespace calibscope {

enum class ValueType {
    Float8E4M3,
    Float8E5M2,
    Float16,
    BFloat16,
    Float32,
    Float64,
    Int8,
    UInt8,
    Int16,
    UInt16,
    Int32,
    UInt32,
    Int64,
    UInt64,
};

size_t sizeOf(ValueType type);
bool isInteger(ValueType type);
/// Whether float32 holds every value of the type.
bool fitsFloat(ValueType type);
std::string_view nameOf(ValueType type);

/// Understands the usual spellings: "bfloat16", "torch.bfloat16", "bf16", "float8_e4m3fn", "fp8-e4m3".
std::optional<ValueType> valueTypeNamed(std::string_view name);

/// Reverses the bytes of each value in place.
void swapByteOrder(std::span<std::byte> raw, size_t valueSize);

/// `raw` holds `values.size()` values in this machine's byte order, aligned for the type. Unless `fitsFloat`,
/// `exact` (of the same size) is filled too, and finite values too large for `values` become ±FLT_MAX there.
void convertValues(const std::byte* raw, ValueType type, std::span<float> values, std::span<double> exact);

/// Undoes HDF5's shuffle filter, which stores all first bytes of the values, then all second bytes, and so on.
void unshuffle(std::span<const std::byte> shuffled, size_t valueSize, std::byte* target);

} // namespace calibscope
