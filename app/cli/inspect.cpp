#include "app/cli/output.h"
#include "app/cli/run.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

namespace calibscope::cli {
namespace {

Json layerToJson(const Dump& dump, const LayerResult& result)
{
    const LayerInfo& info = dump.infoOf(result.layer());
    const Statistics& statistics = result.statistics;
    Json shape = Json::array();
    for (const uint64_t extent : info.shape)
        shape.push_back(extent == varyingExtent ? Json() : Json(extent));
    const auto ifAny = [&](double value) { return statistics.count > 0 ? Json(value) : Json(); };
    Json json{{"count", statistics.count},
              {"min", ifAny(statistics.min)},
              {"max", ifAny(statistics.max)},
              {"mean", ifAny(statistics.mean())},
              {"std", ifAny(statistics.standardDeviation())},
              {"zeros", statistics.zeros},
              {"nan", statistics.nan},
              {"inf", statistics.inf},
              {"sum", static_cast<double>(statistics.sum)},
              {"shape", shape},
              {"dtype", info.storedType},
              {"sample_axis", orNull(info.axes[AxisRole::Sample])},
              {"channel_axis", orNull(info.axes[AxisRole::Channel])}};
    if (const auto axis = info.axes[AxisRole::Token])
        json.update({{"token_axis", *axis}, {"tokens", info.longestSequence}});
    if (!info.opType.empty())
        json["op_type"] = info.opType;
    if (!info.scaleFrom.empty())
        json[info.fused ? "fused_into" : "scale_from"] = info.scaleFrom;
    if (info.kernel.role)
        json["kernel_role"] = nameOf(*info.kernel.role);
    if (info.kernel.axis)
        json["kernel_axis"] = *info.kernel.axis;
    if (const auto share = dump.workShareOf(result.layer())) {
        json["macs"] = info.kernel.macs;
        json["work_share"] = *share;
    }
    if (statistics.masked > 0) {
        json["masked"] = statistics.masked;
        json["min_unmasked"] = statistics.minUnmasked;
    }
    return json;
}

void printInspectionJson(const Run& run)
{
    Json skipped = Json::object();
    for (const Skipped& item : run.dump().skipped)
        appendMember(skipped, item.path, skipCode(item.reason));
    Json others = Json::array();
    for (const Path& path : run.dump().otherFiles())
        others.push_back(validUtf8(path.string()));
    run.printLayersJson(run.results(), [&](const LayerResult& result) { return layerToJson(run.dump(), result); },
                        {{"skipped", std::move(skipped)}, {"other_files", std::move(others)}});
}

std::string inspectionText(const Run& run)
{
    Table table({"layer", "shape", "type", ">values", ">min", ">max", ">mean", ">std", ">zeros", ">NaN", ">Inf"});
    for (const SharedResult& result : run.results()) {
        const LayerInfo& info = run.infoOf(*result);
        const Statistics& s = result->statistics;
        const auto number = [&](double value) { return s.count > 0 ? formatNumber(value) : "–"; };
        if (result->failure) {
            table.add({info.name, "failed"});
            continue;
        }
        table.add({info.name, shapeText(info.shape), info.storedType, std::to_string(s.count), number(s.min),
                   number(s.max), number(s.mean()), number(s.standardDeviation()),
                   formatShare(static_cast<double>(s.zeros) / static_cast<double>(std::max<uint64_t>(s.count, 1))),
                   std::to_string(s.nan), std::to_string(s.inf)});
    }
    Table skipped({"skipped", "reason"});
    for (const Skipped& item : run.dump().skipped)
        skipped.add({item.path, explain(item)});
    return table.text() + (run.dump().skipped.empty() ? "" : "\n" + skipped.text());
}

} // namespace

ExitStatus inspectCommand(const Arguments& arguments)
{
    const Run run(arguments, Run::StatisticsOnly);
    if (arguments.json)
        printInspectionJson(run);
    else
        print(inspectionText(run));
    return run.finish();
}

} // namespace calibscope::cli
