#pragma once

#include "core/summary/scan.h"

namespace calibscope {

/// The greatest magnitude at each token position and channel, over all samples. Long axes are pooled in equal
/// runs.
struct TokenMap {
    static constexpr uint64_t mostCells = uint64_t{1} << 22;
    /// In a cell that no finite value reached.
    static constexpr float noValue = -1;

    struct Axis {
        uint64_t length = 0;
        int runShift = 0;

        size_t size() const { return length == 0 ? 0 : ((length - 1) >> runShift) + 1; }
    };

    struct Spot {
        uint64_t token; ///< The first of their runs.
        uint64_t channel;
        float magnitude;
    };

    Axis tokens;
    Axis channels;
    std::vector<float> peaks;     ///< A row of channels for each token.
    std::vector<uint64_t> counts; ///< Of the finite values at each token. They fall where sequences end.

    float at(size_t row, size_t column) const { return peaks[row * channels.size() + column]; }
    /// Of the cells that are not zero, as a sample of them gives it. 0 if there is none.
    float quantile(double share) const;
    /// The greatest cell of each channel that reaches `least`, and the greatest first.
    std::vector<Spot> spots(float least) const;
};

/// Empty unless the layer has tokens and channels along two axes. Throws Error and Cancelled.
TokenMap mapTokens(const Scan& scan);

} // namespace calibscope
