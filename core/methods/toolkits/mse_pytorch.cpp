// HistogramObserver walks greedily inward, trimming the end that frees more bins, until the error first rises.
#include "core/methods/toolkits/pytorch.h"
#include "core/methods/toolkits/toolkits.h"

#include <algorithm>
#include <cmath>

namespace calibscope::toolkits {
namespace {

struct Window {
    int first;
    int last;

    bool operator==(const Window&) const = default;
};

/// In units of bins, with the counts even inside each.
double squaredError(std::span<const uint64_t> counts, Window window, int levels)
{
    const double cell = static_cast<double>(window.last - window.first + 1) / levels;
    const auto integral = [&](double u) {
        const double whole = std::clamp(std::floor(u / cell), 0.0, levels - 1.0);
        const double offset = u - (whole + 0.5) * cell;
        return whole * cell * cell * cell / 12 + offset * offset * offset / 3;
    };
    double error = 0;
    for (size_t j = 0; j < counts.size(); ++j) {
        const double u = static_cast<double>(j) - window.first;
        if (counts[j] > 0)
            error += static_cast<double>(counts[j]) * (integral(u + 1) - integral(u));
    }
    return error;
}

Window walkInward(std::span<const uint64_t> counts, int levels)
{
    constexpr double step = 1e-5;
    std::vector<double> running;
    for (const uint64_t count : counts)
        running.push_back((running.empty() ? 0 : running.back()) + static_cast<double>(count));
    const auto countAt = [&](double share) -> double { return static_cast<float>(share * running.back()); };

    Window window{0, static_cast<int>(counts.size()) - 1};
    // Quirk: the full range is never scored, so the first trim is always taken.
    double best = HUGE_VAL;
    double alpha = 0;
    double beta = 1;
    while (alpha < beta) {
        const auto reach =
            static_cast<int>(std::ranges::lower_bound(running, countAt(alpha + step)) - running.begin());
        const auto stay =
            static_cast<int>(std::ranges::upper_bound(running, countAt(beta - step)) - running.begin());
        const int left = std::clamp(reach, window.first, window.last);
        const int right = std::clamp(stay - 1, window.first, window.last);
        Window trimmed = window;
        if (left - window.first > window.last - right) {
            trimmed.first = left;
            alpha += step;
        } else {
            trimmed.last = right;
            beta -= step;
        }
        if (trimmed == window)
            continue;
        const double error = squaredError(counts, trimmed, levels);
        if (error > best)
            break;
        best = error;
        window = trimmed;
    }
    return window;
}

LinearBins layout(const MethodInput& input)
{
    pytorch::checkScheme(input.scheme);
    const Range range = input.summary.range();
    return {LinearBins::Torch, false, range.min, range.max, input.options.integer("bins")};
}

Proposal choose(const MethodInput& input, const LinearHistogram& histogram)
{
    const auto low = static_cast<float>(histogram.bins.low);
    const float width = (static_cast<float>(histogram.bins.high) - low) / static_cast<float>(histogram.bins.count);

    if (!std::isfinite(width))
        refuse("PyTorch fails here: the range overflows float32");
    const int bits = input.scheme.type.bits;
    const Window window = walkInward(histogram.counts, bits <= 8 ? 256 : 65536);
    Proposal proposal = pytorch::propose(
        {low + width * static_cast<float>(window.first), low + width * static_cast<float>(window.last + 1)},
        input.scheme);
    if (bits % 8 != 0)
        proposal.notes.emplace_back(
            "PyTorch searches as if all levels of the 8- or 16-bit storage type were in use.");
    if (input.summary.range().peak() > 1e12)
        proposal.notes.emplace_back(
            "At this magnitude PyTorch's own float32 error overflows, so it may choose otherwise.");
    proposal.index = window.last + 1;
    proposal.indexLow = window.first;
    return proposal;
}

} // namespace

Method msePyTorch()
{
    return histogramMethod({.id = "mse-pytorch",
                            .source = pytorch::name,
                            .description = "HistogramObserver, the default for activations.",
                            .options = {binsOption(2048, 2)}},
                           layout, choose);
}

} // namespace calibscope::toolkits
