#include "ui/common/text.h"

#include "core/base/text.h"

#include <QFile>

namespace calibscope::ui {

QString shown(std::string_view text)
{
    return QString::fromStdString(printable(text));
}

QString plainTip(const QString& text)
{
    return text.isEmpty() ? text : "<p style='white-space:pre-wrap'>" + text.toHtmlEscaped() + "</p>";
}

QString menuText(QString text)
{
    return text.replace('&', "&&");
}

std::filesystem::path toPath(const QString& text)
{
    return QFile::encodeName(text).toStdString();
}

std::vector<std::filesystem::path> toPaths(const QStringList& texts)
{
    std::vector<std::filesystem::path> paths;
    std::ranges::transform(texts, std::back_inserter(paths), toPath);
    return paths;
}

QString fromPath(const std::filesystem::path& path)
{
    return QFile::decodeName(path.c_str());
}

} // namespace calibscope::ui
