#include "core/formats/candidate_json.h"

namespace calibscope {
namespace {

template <typename Item, typename Member>
Json listOf(const std::vector<Item>& items, Member Item::*member)
{
    Json list = Json::array();
    for (const Item& item : items)
        list.push_back(item.*member);
    return list;
}

void addMetrics(Json& object, const Metrics& metrics)
{
    object["sqnr_db"] = orNull(metrics.sqnrDb());
    object["mse"] = metrics.mse();
    object["clipped"] = metrics.clipped;
}

} // namespace

void addCandidateNumbers(Json& object, const Candidate& candidate)
{
    object["method"] = candidate.label;
    if (!candidate.scaleFrom.empty())
        object["scale_from"] = candidate.scaleFrom;
    const GroupScales* groups = candidate.groups.get();
    if (groups && groups->granularity.axis)
        object["axis"] = *groups->granularity.axis;
    else if (groups)
        object["block"] = groups->granularity.block;
    object["min"] = groups ? listOf(groups->ranges, &Range::min) : Json(candidate.range.min);
    object["max"] = groups ? listOf(groups->ranges, &Range::max) : Json(candidate.range.max);
    object["scale"] = groups ? listOf(groups->quantizers, &Quantizer::scale) : Json(candidate.quantizer.scale);
    object["zero_point"] =
        groups ? listOf(groups->quantizers, &Quantizer::zeroPoint) : Json(candidate.quantizer.zeroPoint);
    addMetrics(object, candidate.metrics);
    if (candidate.heldOut)
        addMetrics(object["held_out"], *candidate.heldOut);
    if (candidate.alone)
        addMetrics(object["alone"], *candidate.alone);
}

} // namespace calibscope
