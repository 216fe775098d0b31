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

void addStaticScales(Json& object, const Candidate& candidate)
{
    const RegionScales* regions = candidate.regions.get();
    if (regions && regions->granularity.axis)
        object["axis"] = *regions->granularity.axis;
    else if (regions)
        object["block"] = regions->granularity.block;
    object["min"] = regions ? listOf(regions->ranges, &Range::min) : Json(candidate.range.min);
    object["max"] = regions ? listOf(regions->ranges, &Range::max) : Json(candidate.range.max);
    object["scale"] = regions ? listOf(regions->quantizers, &Quantizer::scale) : Json(candidate.quantizer.scale);
    object["zero_point"] =
        regions ? listOf(regions->quantizers, &Quantizer::zeroPoint) : Json(candidate.quantizer.zeroPoint);
}

void addDynamicScales(Json& object, const Candidate& candidate)
{
    object["dynamic"] = true;
    if (candidate.dynamic->grid.type.isMx())
        object["mx_scale"] = mxScaleName(candidate.dynamic->mxCeil);
    if (candidate.hasRange())
        object.update({{"min", candidate.range.min},
                       {"max", candidate.range.max},
                       {"global_scale", candidate.dynamic->globalScale}});
}

} // namespace

void addMetrics(Json& object, const Metrics& metrics)
{
    object["sqnr_db"] = orNull(metrics.sqnrDb());
    object["mse"] = metrics.mse();
    object["clipped"] = metrics.clipped;
}

void addCandidateNumbers(Json& object, const Candidate& candidate)
{
    object["method"] = candidate.label;
    if (!candidate.scaleFrom.empty())
        object["scale_from"] = candidate.scaleFrom;
    if (candidate.dynamic)
        addDynamicScales(object, candidate);
    else
        addStaticScales(object, candidate);
    addMetrics(object, candidate.metrics);
    addPrediction(object, candidate.addedError());
    for (const auto& [key, metrics] : {std::pair("held_out", candidate.heldOut), {"alone", candidate.alone}}) {
        if (!metrics)
            continue;
        addMetrics(object[key], *metrics);
        if (candidate.scaleFrom.empty())
            addPrediction(object[key], metrics->predicted);
    }
}

void addPrediction(Json& object, const std::optional<Prediction>& predicted)
{
    if (!predicted)
        return;
    object["predicted_error"] = predicted->error();
    if (predicted->coarse)
        object["prediction_coarse"] = true;
    if (predicted->unreliable)
        object["prediction_unreliable"] = true;
}

void addModelError(Json& object, const std::optional<ModelError>& predicted)
{
    addPrediction(object, predicted);
    if (predicted && predicted->unknown > 0)
        object["unpredicted_layers"] = predicted->unknown;
}

} // namespace calibscope
