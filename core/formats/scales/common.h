// What the scale formats share: refusing what they cannot express, and turning entries into candidates.
#pragma once

#include "core/formats/formats.h"

namespace calibscope::scales {

/// Checks a table against what one format can hold. Each check throws an Error that names the layers.
class Demands {
public:
    Demands(const ScaleTable& table, std::string_view format) : m_table(table), m_format(format) {}

    /// `holds` sees the layers that are not kept float. `lack` completes "FORMAT does not support …".
    void each(const std::function<bool(const ScaleEntry&)>& holds, std::string_view lack,
              std::string_view remedy) const;
    void noFloat() const;
    void noSmoothing() const;
    void noDynamic() const;
    void perTensor() const;
    void typeAmong(std::initializer_list<std::string_view> types) const;
    void oneType() const;
    void zeroPointZero() const;

private:
    void all(const std::function<bool(const ScaleEntry&)>& holds, std::string_view lack,
             std::string_view remedy) const;

    const ScaleTable& m_table;
    std::string_view m_format;
};

/// For formats that store the threshold: the value of the top code.
double thresholdOf(const Quantizer& quantizer);

/// All the codes of a type.
Grid wholeGrid(NumberType type);

/// As our own JSON files have them.
NumberType typeFrom(const JsonNode& name);
Granularity granularityFrom(const JsonNode& entry);

/// The grid of one of our own files. `endOf` gives its "qmin" or "qmax" within those bounds, or else the least.
Grid storedGrid(NumberType type, const std::function<int(const char* key, int least, int most)>& endOf);

/// Call it before reading an entry's other numbers, which are then out of range too. It may `refuse`.
void requireSupportedWidth(const JsonNode& bits);
/// Beyond float32's range it is infinite, which no candidate accepts.
float scaleFrom(const JsonNode& node);
/// 0 if it is absent.
int zeroPointFrom(const JsonNode& node);
NumberType integerType(bool isSigned, const JsonNode& bits);

/// From numbers or lists of them. One zero point, or none, serves all scales.
std::vector<Quantizer> quantizersFrom(const Grid& grid, const JsonNode& scales, const JsonNode& zeroPoints);

Proposal proposalOf(const Quantizer& quantizer);
/// Both call `requireScale`.
ScaleRule fixedScale(const Quantizer& quantizer);
ScaleRule fixedScales(const Granularity& granularity, std::span<const Quantizer> quantizers);
/// Symmetric, with the threshold on the top code of a signed type.
Quantizer quantizerAtThreshold(double threshold, int bits);

ScaleRule staysFloat();
ScaleRule channelsWithoutAxis();

/// For the formats that have no mark of their own, and are known by what most of their entries look like.
struct Resemblance {
    size_t fitting = 0;
    size_t other = 0;

    bool holds() const { return fitting > 0 && fitting >= other; }
};

/// From the first members of the file's JSON object.
Resemblance resemblance(const ScaleFile& file, const std::function<bool(const JsonNode&)>& fits);

/// The lines that are not blank, whatever ends them, numbered from 1. Throws Malformed if there are too many.
void forEachLine(std::string_view text, const std::function<void(size_t number, std::string_view line)>& take);

} // namespace calibscope::scales
