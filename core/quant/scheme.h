// What a tensor is quantized to. A method picks a range; the scheme turns it into a scale (quantizer.h).
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace calibscope {

struct NumberType {
    /// `Float` means that the layer is not quantized at all.
    enum Family { Signed, Unsigned, E4M3, E5M2, MxFp8, MxFp4, NvFp4, Float };

    Family family = Signed;
    int bits = 8;

    bool isInteger() const { return family == Signed || family == Unsigned; }
    bool isMx() const { return family == MxFp8 || family == MxFp4; }
    /// It has a scale for each short block of the last axis, which is computed at run time.
    bool hasBlocks() const { return isMx() || family == NvFp4; }
    bool operator==(const NumberType&) const = default;
};

constexpr NumberType keptFloat{NumberType::Float, 32};

/// `int2`…`int16`, `uint2`…`uint16`, `fp8-e4m3`, `fp8-e5m2`, `mxfp8`, `mxfp4`, `nvfp4` or `float`.
/// Throws UsageError.
NumberType parseNumberType(std::string_view name);
std::string nameOf(NumberType type);

/// Which values share a scale: all of them, those at one index of `axis`, those in one `block`, or one token's.
struct Granularity {
    std::optional<int> axis;     ///< Negative counts from the last.
    std::vector<uint64_t> block; ///< Extents along the last axes; missing leading extents are 1.
    bool perToken = false;       ///< For each row of the last axis, from its own extremes at run time.

    bool perTensor() const { return !axis && block.empty() && !perToken; }
    bool operator==(const Granularity&) const = default;
};

/// "32" or "2x4". Throws UsageError.
std::vector<uint64_t> parseBlock(std::string_view text);
std::string blockText(std::span<const uint64_t> block);

struct Scheme {
    NumberType type;
    bool symmetric = true;
    bool fullRange = false; ///< A symmetric signed grid is -128..127 rather than -127..127.
    bool powerOfTwo = false;
    Granularity granularity; ///< Per tensor for a type that has blocks of its own.
    bool mxCeil = false;     ///< An MX scale is rounded up, so that nothing clips. OCP rounds it down.

    bool hasOneScale() const { return granularity.perTensor() && !type.hasBlocks(); }
    /// Its scales are computed at run time.
    bool isDynamic() const { return type.hasBlocks() || (granularity.perToken && type != keptFloat); }
    /// Whether a method has anything to choose. Of the dynamic schemes, only NVFP4 has a global scale.
    bool isCalibrated() const { return !isDynamic() || type.family == NumberType::NvFp4; }
    bool operator==(const Scheme&) const = default;
};

/// `Scheme::mxCeil` as flags and files spell it: "floor" or "ceil". The first throws UsageError.
bool isMxCeil(std::string_view name);
std::string_view mxScaleName(bool mxCeil);

/// The scheme with another type and that type's usual symmetry: asymmetric if unsigned. Between two widths of one
/// family the symmetry stays. A type with blocks takes the place of the granularity.
Scheme withType(Scheme scheme, NumberType type);

/// With the 16-bit integer type of the same signedness. A layer that stays float is wide enough.
Scheme widened(const Scheme& scheme);

/// Throws UsageError for a combination that no hardware has.
void validate(const Scheme& scheme);

/// "int8 symmetric, per channel on axis 1".
std::string describe(const Scheme& scheme);

/// The codes in use. For a floating-point type the ends are the largest values, such as -448 and 448.
struct Grid {
    NumberType type;
    int qmin = -127;
    int qmax = 127;

    int steps() const { return qmax - qmin; }
    bool operator==(const Grid&) const = default;
};

Grid gridOf(const Scheme& scheme);

} // namespace calibscope
