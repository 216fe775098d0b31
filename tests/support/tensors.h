// Tensors in memory, for testing core without a file.
#pragma once

#include "core/methods/calibrate.h"

namespace calibscope::test {

using Values = std::vector<float>;

/// Samples lie along axis 0 if there are several axes.
class Tensor : public LayerValues {
public:
    explicit Tensor(Values values, Shape shape = {}, std::optional<size_t> channelAxis = {},
                    uint64_t slabSize = slabCapacity);

    const Values& values() const { return m_values; }
    const LayerInfo& info() const override { return m_info; }
    uint64_t pieceCount() const override { return m_slabs.count(); }
    void read(uint64_t piece, const SlabSink& sink) const override;

    Scan scan() const;
    std::vector<Candidate> calibrate(const Scheme& scheme, const std::vector<std::string>& labels) const;
    Candidate calibrateOne(const Scheme& scheme, const std::string& label) const
    {
        return calibrate(scheme, {label})[0];
    }

private:
    Values m_values;
    LayerInfo m_info;
    Tiling m_slabs;
};

/// Seeded draws: gaussian, laplace, uniform, offset, relu, relu6, gelu, student, outliers, pixels, bfloat16,
/// softmax, and padded and clamped, in which one repeated value dominates.
Values draw(std::string_view distribution, size_t count, unsigned seed = 1);
const std::vector<std::string>& distributions();

/// "int8", "uint4 symmetric", "int8 asymmetric pow2", "int8 full".
Scheme schemeNamed(std::string_view words);

} // namespace calibscope::test
