// Paddle's `scale_dict` as JSON: {"x": 2.54}. What Paddle calls a scale is the threshold.
#include "core/base/json.h"
#include "core/formats/scales/common.h"

#include <fmt/core.h>

namespace calibscope {
namespace {

std::string write(const ScaleTable& table, std::string_view)
{
    const scales::Demands demands(table, "Paddle's scale dictionary");
    demands.noFloat();
    demands.perTensor();
    demands.each([](const ScaleEntry& entry) { return entry.type().family == NumberType::Signed; },
                 "an unsigned or float8 type", "Use a signed integer type");
    demands.oneType();
    demands.zeroPointZero();
    Json thresholds = Json::object();
    for (const ScaleEntry& entry : table.entries)
        appendMember(thresholds, entry.layer, scales::thresholdOf(entry.candidate->quantizer));
    return jsonText(thresholds);
}

std::string advise(const ScaleTable& table)
{
    return fmt::format(
        "Use it with activation_bits={}. Paddle's scale_dict replaces the thresholds of the weights "
        "too, so add Paddle's own for those.",
        table.entries.front().type().bits);
}

ScaleRule ruleFrom(const JsonNode& entry)
{
    const auto thresholds = entry.oneOrMore();
    const double threshold = thresholds[0].number();
    if (thresholds.size() > 1)
        return scales::channelsWithoutAxis();
    requireScale(scales::quantizerAtThreshold(threshold, 8).scale);
    return [threshold](const Scheme& scheme) {
        return scales::proposalOf(scales::quantizerAtThreshold(threshold, scheme.type.bits));
    };
}

bool read(const ScaleFile& file, ScaleRules& rules)
{
    // With nothing but repeated keys, any format's message is right.
    const auto isThreshold = [](const JsonNode& entry) {
        return entry.isNumber() || entry.isRepeated() ||
               (entry.isList() && !entry.items().empty() && entry.items()[0].isNumber());
    };
    if (!scales::resemblance(file, isThreshold).holds())
        return false;
    rules.addMembers(*file.json, ruleFrom);
    return true;
}

} // namespace

ScaleFormat paddleFormat()
{
    return {"paddle", "Paddle scale dictionary", "json", write, read, advise};
}

} // namespace calibscope
