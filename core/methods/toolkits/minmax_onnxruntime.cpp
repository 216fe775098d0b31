#include "core/methods/toolkits/onnxruntime.h"
#include "core/methods/toolkits/toolkits.h"

#include <fmt/core.h>

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace calibscope::toolkits {

void onnxruntime::checkScheme(const Scheme& scheme)
{
    if (!scheme.type.isInteger())
        refuse("ONNX Runtime calibrates float8 with another method");
    requireScheme({.name = name, .asymmetric = true, .unsignedTypes = true, .widths = {4, 8, 16}}, scheme);
}

Proposal onnxruntime::propose(Range range, const Scheme& scheme)
{
    checkScheme(scheme);
    Scheme own = scheme;
    own.fullRange = scheme.type.bits == 4;
    const Grid grid = gridOf(own);
    Proposal proposal{range, {grid}};
    if (grid != gridOf(scheme))
        proposal.notes.push_back(fmt::format("ONNX Runtime's symmetric grid is {}..{}.", grid.qmin, grid.qmax));

    const Range wide =
        scheme.symmetric ? Range{-range.withZero().peak(), range.withZero().peak()} : range.withZero();
    const double scale = static_cast<double>(toFloat(wide.max) - toFloat(wide.min)) / grid.steps();
    if (scale < FLT_MIN) {
        proposal.notes.emplace_back("The range is empty, for which ONNX Runtime uses a scale of 1.");
        return proposal;
    }
    proposal.quantizer.scale = toFloat(scale);
    proposal.quantizer.zeroPoint =
        toZeroPoint(std::rint(scheme.symmetric ? (grid.qmin + grid.qmax) / 2.0 : grid.qmin - wide.min / scale));
    return proposal;
}

LinearBins onnxruntime::checkedBins(const MethodInput& input, bool magnitudes)
{
    checkScheme(input.scheme);
    const double peak = input.summary.range().peak();
    const LinearBins layout{LinearBins::Numpy32, magnitudes, magnitudes ? leastMagnitude(input.summary) : 0 - peak,
                            peak, input.options.integer("bins")};
    const std::vector<double> edges = layout.edges();
    if (std::ranges::adjacent_find(edges, [](double a, double b) { return !(a < b); }) != edges.end())
        refuse(fmt::format("ONNX Runtime fails here: float32 cannot cut this range into {} bins", layout.count));
    return layout;
}

Range onnxruntime::withinData(Range range, const Summary& summary)
{
    return {std::max(range.min, summary.range().min), std::min(range.max, summary.range().max)};
}

Method minmaxOnnxRuntime()
{
    return {.id = "minmax-onnxruntime",
            .source = onnxruntime::name,
            .description = "CalibrationMethod.MinMax, the default of quantize_static.",
            .fromRange = [](Range range, const Scheme& scheme, const Options&) {
                return onnxruntime::propose(range, scheme);
            }};
}

} // namespace calibscope::toolkits
