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
std::string changedRecord(std::string_view changes)
{
    const LayerInfo layer{.shape = {4, takeByte(changes) % 2 == 0 ? 5U : 300U}, .axes = {0, 1}};
    std::vector<float> values(volume(layer.shape));
    for (size_t i = 0; i < values.size(); ++i)
        values[i] = std::sin(static_cast<float>(i));
    Accumulator accumulator(layer);
    accumulator.add({.values = values, .box = Box::whole(layer.shape)});
    std::string record = archive::encodeSummary(accumulator.finish());
    for (int change = 0; change < 8 && !changes.empty(); ++change) {
        const size_t high = takeByte(changes);
        const size_t place = (high << 8 | takeByte(changes)) % record.size();
        record[place] = static_cast<char>(takeByte(changes));
    }
    return record;
}

void calibrateRecord(std::string_view record, std::string_view tokens = {})
{
    const Summary summary = archive::decodeSummary(record);
    mayRefuse([&] {
        Summary withTokens = summary;
        archive::decodeTokens(tokens, withTokens);
    });
    require(archive::decodeSummary(archive::encodeSummary(summary)).positive == summary.positive);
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
    mayRefuse([&] { calibrateRecord(input); });
    mayRefuse([&] { calibrateRecord(changedRecord(input)); });
    mayRefuse([&] { calibrateRecord(changedRecord({}), input); });
}
