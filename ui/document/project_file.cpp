#include "ui/document/project_file.h"

#include "core/base/error.h"
#include "core/base/text_limits.h"

#include <QCryptographicHash>

namespace calibscope::ui {

ProjectFile ProjectFile::at(const Path& path)
{
    try {
        const InputFile file(path);
        return holding(path, file.bytesAt(0, std::min<uint64_t>(file.stamp().size, limits::textBytes)));
    } catch (const Error&) {
        return {path};
    }
}

ProjectFile ProjectFile::holding(const Path& path, std::string_view content)
{
    const QByteArrayView bytes(content.data(), static_cast<qsizetype>(content.size()));
    return {path, QCryptographicHash::hash(bytes, QCryptographicHash::Sha256).toHex()};
}

bool ProjectFile::changedOnDisk() const
{
    const QByteArray now = at(path).digest;
    return !now.isEmpty() && now != digest;
}

} // namespace calibscope::ui
