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
    enum Family { Signed, Unsigned, E4M3, E5M2, Float };

    Family family = Signed;
    int bits = 8;

    bool isInteger() const { return family == Signed || family == Unsigned; }
    bool operator==(const NumberType&) const = default;
};

constexpr NumberType keptFloat{NumberType::Float, 32};

/// `int2`…`int16`, `uint2`…`uint16`, `fp8-e4m3`, `fp8-e5m2` or `float`. Throws UsageError.
NumberType parseNumberType(std::string_view name);
std::string nameOf(NumberType type);

/// Which values share a scale: all of them, those at one index of `axis`, or those in one `block`.
struct Granularity {
    std::optional<int> axis;     ///< Negative counts from the last.
    std::vector<uint64_t> block; ///< Extents along the last axes; missing leading extents are 1.

    bool perTensor() const { return !axis && block.empty(); }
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
    Granularity granularity;

    bool operator==(const Scheme&) const = default;
};

/// The scheme with another type and that type's usual symmetry: asymmetric if unsigned. Between two widths of one
/// family the symmetry stays.
Scheme withType(Scheme scheme, NumberType type);

/// With the 16-bit integer type of the same signedness. A layer that stays float is wide enough.
Scheme widened(const Scheme& scheme);

/// Throws UsageError for a combination that no hardware has.
void validate(const Scheme& scheme);

/// "int8 symmetric, per channel on axis 1".
std::string describe(const Scheme& scheme);

/// The codes in use. For float8 the ends are the largest values, such as -448 and 448.
struct Grid {
    NumberType type;
    int qmin = -127;
    int qmax = 127;

    int steps() const { return qmax - qmin; }
    bool operator==(const Grid&) const = default;
};

Grid gridOf(const Scheme& scheme);

} // namespace calibscope
