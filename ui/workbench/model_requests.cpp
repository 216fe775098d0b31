#include "ui/workbench/model_requests.h"

#include "ui/common/text.h"

#include <QJsonArray>

#include <cmath>
#include <ranges>

namespace calibscope::ui {
namespace {

QJsonArray pathsToJson(const std::vector<Path>& paths)
{
    QJsonArray list;
    std::ranges::transform(paths, std::back_inserter(list), fromPath);
    return list;
}

QJsonArray numbersToJson(const auto& numbers)
{
    QJsonArray list;
    for (const auto number : numbers)
        list << static_cast<double>(number);
    return list;
}

QJsonObject modelToJson(const ModelSource& model)
{
    if (!model)
        return {};
    QJsonObject json{{"file", fromPath(model.file)},
                     {"inputs", pathsToJson(model.inputs)},
                     {"held_out", pathsToJson(model.heldOut)}};
    if (model.batchSize)
        json["batch_size"] = static_cast<qint64>(*model.batchSize);
    for (const auto& [key, list] :
         {std::pair("size", numbersToJson(model.imageSize)), std::pair("mean", numbersToJson(model.imageMean)),
          std::pair("std", numbersToJson(model.imageDeviation))}) {
        if (!list.isEmpty())
            json[key] = list;
    }
    return json;
}

std::optional<double> numberFrom(const QJsonValue& value)
{
    return value.isDouble() ? std::optional(value.toDouble()) : std::nullopt;
}

uint64_t countFrom(const QJsonValue& value)
{
    return static_cast<uint64_t>(value.toInteger());
}

QString textFrom(const QJsonValue& value)
{
    return shown(value.toString().toStdString());
}

} // namespace

QJsonObject checkRequest(const CaptureOrder& order)
{
    return {{"command", "check"},
            {"model", modelToJson(order.model)},
            {"quantized", fromPath(order.quantized)},
            {"output", fromPath(order.dump)}};
}

QJsonObject captureRequest(const CaptureOrder& order)
{
    QJsonObject request = checkRequest(order);
    request["command"] = "capture";
    request["placement"] = order.target->hasKnownKernels ? "compute" : "all";
    request["importance"] = order.importance;
    request["excluded_samples"] = numbersToJson(order.faultySamples | std::views::keys);
    return request;
}

QJsonObject quantizeRequest(const ModelSource& model, const Path& scales,
                            const std::set<uint64_t>& excludedSamples, const Path& output)
{
    return {{"command", "quantize"},
            {"model", modelToJson(model)},
            {"scales", fromPath(scales)},
            {"excluded_samples", numbersToJson(excludedSamples)},
            {"output", fromPath(output)}};
}

QJsonObject inspectRequest(const ModelSource& model, const Inspection& inspection)
{
    return {{"command", "inspect"},
            {"model", modelToJson(model)},
            {"quantized", fromPath(inspection.quantized)},
            {"title", inspection.title},
            {"scales", fromPath(inspection.scales)},
            {"trace", fromPath(inspection.trace)},
            {"measurement", inspection.measures},
            {"excluded_samples", numbersToJson(inspection.excludedSamples)}};
}

QJsonObject saveRequest(const ModelSource& model, const Path& quantized, const Path& output)
{
    return {{"command", "save"},
            {"model", modelToJson(model)},
            {"quantized", fromPath(quantized)},
            {"output", fromPath(output)}};
}

ModelCheck checkFrom(const QJsonObject& result)
{
    ModelCheck check{.hasImages = result["has_images"].toBool(),
                     .problem = sentenceFrom(result["problem"].toString()),
                     .samples = countFrom(result["samples"]),
                     .heldOutSamples = countFrom(result["held_out_samples"])};
    if (result["batch_size"].isDouble())
        check.batchSize = countFrom(result["batch_size"]);
    for (const QJsonValue input : result["takes"].toArray())
        check.takes.append({textFrom(input["name"]), textFrom(input["type"]), textFrom(input["shape"])});
    for (const QJsonValue faulty : result["faulty"].toArray())
        check.faultySamples[countFrom(faulty["sample"])] = sentenceFrom(faulty["seen"].toString());
    return check;
}

Measurement measurementFrom(const QJsonObject& result)
{
    Measurement measured{result["error"].toDouble(HUGE_VAL),       numberFrom(result["agreement"]),
                         result["latency_ms"]["float"].toDouble(), result["latency_ms"]["quantized"].toDouble(),
                         result["size_bytes"]["float"].toDouble(), result["size_bytes"]["quantized"].toDouble(),
                         numberFrom(result["integer_share"]),      result["held_out"].toBool()};
    for (const bool isHeldOut : {false, true}) {
        uint64_t number = 0;
        for (const QJsonValue input : result[isHeldOut ? "held_out_errors" : "calibration_errors"].toArray())
            measured.inputs.push_back({textFrom(input["name"]), isHeldOut, number++, input["error"].toDouble(),
                                       numberFrom(input["agreement"])});
    }
    for (const QJsonValue warning : result["warnings"].toArray())
        measured.warnings << sentenceFrom(warning.toString());
    return measured;
}

QString sentenceFrom(const QString& message)
{
    QString text = shown(message.simplified().toStdString());
    // The case of a file's name must stay.
    if (const QString first = text.section(' ', 0, 0);
        !first.isEmpty() && std::ranges::all_of(first, [](QChar c) { return c.isLetter(); }))
        text[0] = text[0].toUpper();
    return text.isEmpty() || text.endsWith('.') ? text : text + '.';
}

} // namespace calibscope::ui
