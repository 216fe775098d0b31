#include "core/formats/sensitivity_file.h"

#include "core/base/json_reader.h"
#include "core/formats/scales/common.h"

namespace calibscope {

Sensitivity parseSensitivity(std::string_view text)
{
    const JsonNode root = JsonNode::parse(text);
    root.requireFormat("calibscope-sensitivity", 1);
    Sensitivity sensitivity;
    root["layers"].forEachMember([&](const std::string& name, const JsonNode& layer) {
        Harm& harm = sensitivity[name] = {layer["error"].number()};
        layer["error"].require(harm.error >= 0, "0 or more");
        if (!layer["type"])
            return;
        Scheme& scheme = harm.measuredWith.emplace(withType({}, scales::typeFrom(layer["type"])));
        scheme.symmetric = layer["symmetric"].flag(scheme.symmetric);
        scheme.granularity = scales::granularityFrom(layer);
        harm.smoothed = layer["smoothed"].flag();
        if (layer["scale"] && scheme.hasOneScale() && scheme.type != keptFloat)
            harm.measuredAt = {gridOf(scheme), scales::scaleFrom(layer["scale"]),
                               scales::zeroPointFrom(layer["zero_point"])};
    });
    root["layers"].require(!sensitivity.empty(), "an object with at least one layer");
    return sensitivity;
}

} // namespace calibscope
