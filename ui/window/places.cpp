#include "ui/window/places.h"

#include "core/system/environment.h"
#include "core/tensors/input_files.h"
#include "ui/common/text.h"
#include "ui/document/document.h"

#include <QDir>
#include <QSettings>

namespace calibscope::ui {
namespace {

constexpr int mostRecent = 8;
constexpr const char* dumpPatterns =
    "*.h5 *.hdf5 *.he5 *.nc *.mat *.npy *.npz *.safetensors *.unfinished *.calsum";

/// The first of a folder of arrays is only one layer or batch, and may lie deep within it.
Path placeOf(const Dump& dump)
{
    std::error_code ignored;
    const bool isFolderOfArrays =
        hasArrayExtension(dump.inputs[0].path) && is_directory(dump.requested[0], ignored);
    return isFolderOfArrays ? (dump.requested[0] / "").parent_path() : dump.inputs[0].path;
}

bool isSample(const Path& path)
{
    std::error_code ignored;
    return std::filesystem::equivalent(path.parent_path(), resourceFolder() / "samples", ignored);
}

} // namespace

QString dumpFilter()
{
    return QObject::tr("Dumps and summaries (%1)").arg(dumpPatterns);
}

QString inputFilter()
{
    return QObject::tr("Models, dumps, summaries and projects (*.onnx %1 *.calibscope)").arg(dumpPatterns);
}

Path proposedStem(const Document& document, const char* suffix)
{
    const Path origin = document.file().path.empty() ? placeOf(document.dump()) : document.file().path;
    return (isSample(origin) ? toPath(QDir::homePath()) : origin.parent_path()) /
           (origin.stem().string() + suffix);
}

void rememberInputs(const Document& document)
{
    if (!document.isOpen())
        return;
    const std::vector<Path> paths =
        document.file().path.empty() ? document.session().inputs().inputs : std::vector{document.file().path};
    if (isSample(paths[0]))
        return;
    QStringList inputs;
    std::ranges::transform(paths, std::back_inserter(inputs), fromPath);
    QVariantList recent{QVariant(inputs)};
    for (const QStringList& earlier : recentInputs().mid(0, mostRecent - 1)) {
        if (earlier != inputs)
            recent << QVariant(earlier);
    }
    QSettings().setValue("recent", recent);
}

QList<QStringList> recentInputs()
{
    QList<QStringList> recent;
    for (const QVariant& entry : QSettings().value("recent").toList()) {
        if (!entry.toStringList().isEmpty())
            recent << entry.toStringList();
    }
    return recent;
}

QString titleOfInputs(const QStringList& inputs)
{
    const QString first = shown(QDir(inputs[0]).dirName().toStdString());
    return inputs.size() == 1 ? first : QObject::tr("%1 and %2 more").arg(first).arg(inputs.size() - 1);
}

} // namespace calibscope::ui
