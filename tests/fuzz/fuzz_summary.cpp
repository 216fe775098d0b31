// The parts of a summary file, past its checksum: whatever is accepted must be safe to calibrate.
#include "core/archive/catalog.h"
#include "core/archive/summary_codec.h"
#include "core/methods/registry.h"
#include "core/summary/accumulator.h"
#include "core/summary/metrics.h"
#include "core/summary/sketch.h"
#include "tests/fuzz/fuzz.h"

#include <cmath>

using namespace calibscope;

namespace {

/// Hardly any random record is consistent, so the input also serves as a list of changes to a real one.
std::string changedRecord(std::string_view changes, bool hasTokens)
{
    const LayerInfo layer{.shape = {2, 2, takeByte(changes) % 2 == 0 ? 5U : 300U},
                          .axes = {0, 2, hasTokens ? std::optional<size_t>(1) : std::nullopt},
                          .longestSequence = 2};
    std::vector<float> values(volume(layer.shape));
    for (size_t i = 0; i < values.size(); ++i)
        values[i] = std::sin(static_cast<float>(i));
    Accumulator accumulator(layer);
    accumulator.add({.values = values, .box = Box::whole(layer.shape)});
    std::string record = archive::encodeSummary(accumulator.finish(), hasTokens);
    for (int change = 0; change < 8 && !changes.empty(); ++change) {
        const size_t high = takeByte(changes);
        const size_t place = (high << 8 | takeByte(changes)) % record.size();
        record[place] = static_cast<char>(takeByte(changes));
    }
    return record;
}

void calibrateRecord(std::string_view record, bool hasTokens)
{
    const Summary summary = archive::decodeSummary(record, hasTokens);
    require(archive::decodeSummary(archive::encodeSummary(summary, hasTokens), hasTokens).positive ==
            summary.positive);
    const Distribution distribution(summary);
    const Sketch sketch(distribution, summary.range());
    static const MethodRegistry registry;
    for (const std::string& id : summary.count > 0 ? ownMethodIds() : std::vector<std::string>()) {
        const BoundMethod bound = registry.bind(id);
        const Proposal proposal =
            bound.method->fromRange ? bound.method->fromRange(summary.range(), {}, bound.options)
                                    : bound.method->choose({{}, summary, distribution, {}, bound.options, {}, {}});
        require(proposal.quantizer.scale > 0 && estimateMetrics(distribution, proposal.quantizer).mse() >= 0);
    }
}

} // namespace

void fuzz(std::string_view input)
{
    mayRefuse([&] { archive::parseCatalog(input); });
    for (const bool hasTokens : {false, true}) {
        mayRefuse([&] { calibrateRecord(input, hasTokens); });
        mayRefuse([&] { calibrateRecord(changedRecord(input, hasTokens), hasTokens); });
    }
}
