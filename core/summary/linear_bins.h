// Histograms with equal bins, filled with the very roundings of PyTorch and NumPy.
#pragma once

#include "core/quant/quantizer.h"

#include <cstdint>
#include <span>
#include <vector>

namespace calibscope {

struct LinearBins {
    enum Rule {
        Torch,   ///< torch.histc on the CPU: the index comes from float32 arithmetic.
        Numpy32, ///< numpy.histogram: values are compared with the edges, which are float32.
        Numpy64,
    };

    Rule rule = Torch;
    bool magnitudes = false;
    double low = 0;
    double high = 0;
    int count = 2048;

    /// `count + 1` of them. NumPy widens an empty range by a half each way.
    std::vector<double> edges() const;

    auto operator<=>(const LinearBins&) const = default;
};

struct LinearHistogram {
    explicit LinearHistogram(const LinearBins& layout);

    LinearBins bins;
    std::vector<double> edges;
    std::vector<uint64_t> counts;

    /// Passes over NaN and infinity. Other values must lie within the bins' range.
    void add(std::span<const float> values);
    uint64_t total() const;
};

} // namespace calibscope
