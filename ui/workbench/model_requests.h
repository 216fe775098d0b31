// What the window and its Python child say to each other. python/calibscope/window/requests.py is the other end.
#pragma once

#include "core/quant/target.h"
#include "core/session/model_source.h"

#include <QJsonObject>
#include <QObject>

#include <map>
#include <set>

namespace calibscope::ui {

/// What the user asks for in opening a model.
struct CaptureOrder {
    ModelSource model;
    Path quantized;           ///< Somebody else's model to inspect, if any.
    Path dump;                ///< Empty to use the one that is open.
    uint64_t dumpSamples = 0; ///< Of that one, if they can be told apart.
    const Target* target = nullptr;
    bool importance = true;
    std::map<uint64_t, QString> faultySamples; ///< With what was seen of each.
};

/// What the child found in the model and the data.
struct ModelCheck {
    QList<QStringList> takes; ///< The name, type and shape of each input.
    bool hasImages = false;
    QString problem;
    uint64_t samples = 0;
    uint64_t heldOutSamples = 0;
    std::optional<uint64_t> batchSize;
    std::map<uint64_t, QString> faultySamples;
};

struct InputError {
    QString name;
    bool isHeldOut = false;
    uint64_t number = 0; ///< Within its set. That of a calibration input is its sample in the dump.
    double error = 0;
    std::optional<double> agreement;

    /// "sample 7", "held-out 12".
    QString title() const
    {
        return (isHeldOut ? QObject::tr("held-out %1") : QObject::tr("sample %1")).arg(number);
    }
};

/// A quantized model against the float one. An error is infinite if NaN arose.
struct Measurement {
    double error = 0;
    std::optional<double> agreement;
    double floatMs = 0;
    double quantizedMs = 0;
    double floatBytes = 0;
    double quantizedBytes = 0;
    std::optional<double> integerShare;
    bool isHeldOut = false;
    std::vector<InputError> inputs; ///< Those of calibration first.
    QStringList warnings;

    double speedUp() const { return floatMs / quantizedMs; }
};

/// Each output is left out if its path is empty.
struct Inspection {
    Path quantized;
    QString title;
    Path scales;
    Path trace;
    bool measures = false;
    std::set<uint64_t> excludedSamples;
};

QJsonObject checkRequest(const CaptureOrder& order);
QJsonObject captureRequest(const CaptureOrder& order);
QJsonObject quantizeRequest(const ModelSource& model, const Path& scales,
                            const std::set<uint64_t>& excludedSamples, const Path& output);
QJsonObject inspectRequest(const ModelSource& model, const Inspection& inspection);
QJsonObject saveRequest(const ModelSource& model, const Path& quantized, const Path& output);

ModelCheck checkFrom(const QJsonObject& result);
Measurement measurementFrom(const QJsonObject& result);

/// One of Python's messages, which start in lower case, as a sentence that is safe to show.
QString sentenceFrom(const QString& message);

} // namespace calibscope::ui
