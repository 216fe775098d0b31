#include "ui/dialogs/paths_field.h"

#include "ui/common/text.h"
#include "ui/common/widgets.h"
#include "ui/dialogs/prompts.h"
#include "ui/workbench/opener.h"

#include <QBoxLayout>
#include <QDir>
#include <QDropEvent>
#include <QLineEdit>
#include <QPushButton>

namespace calibscope::ui {

PathsField::PathsField(const QString& name, Kind kind, const QString& filter, const QString& placeholder)
    : m_text(named(new QLineEdit, name))
{
    setAcceptDrops(true);
    setFocusProxy(m_text);
    m_text->setAcceptDrops(false);
    m_text->setPlaceholderText(placeholder);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(0, 0, 0, 0);
    row->addWidget(m_text, 1);

    const auto addButton = [&](const QString& title, const std::function<void()>& ask) {
        row->addWidget(named(makeButton(title, this, ask), name + ": " + title));
    };
    const auto askToOpen = [this, name, kind](const QString& wanted) {
        askFilesToOpen(this, name, wanted, [this, kind](std::vector<Path> paths) {
            paths.resize(kind == OneFile ? 1 : paths.size());
            setPaths(std::move(paths));
        });
    };
    if (kind == NewFile) {
        addButton(tr("Choose…"), [=, this] {
            askFileToSave(this, name, path().replace_extension(), {{tr("HDF5 file"), filter}},
                          [this](const Path& file, size_t) { setPaths({file}); });
        });
    } else {
        addButton(kind == OneFile ? tr("Choose…") : tr("Files…"), [=] { askToOpen(filter); });
    }
    if (kind == FilesOrFolder)
        addButton(tr("Folder…"), [=] { askToOpen("/"); });

    connect(m_text, &QLineEdit::textEdited, this, [this](QString text) {
        if (text.startsWith("~/"))
            text.replace(0, 1, QDir::homePath());
        m_paths =
            absolutePaths(text.trimmed().isEmpty() ? std::vector<Path>() : std::vector{toPath(text.trimmed())});
        emit changed();
    });
}

void PathsField::setPaths(std::vector<Path> paths)
{
    std::erase(paths, Path());
    m_paths = absolutePaths(std::move(paths));
    m_text->setText(m_paths.size() > 1 ? tr("%1 and %2 more").arg(fromPath(path())).arg(m_paths.size() - 1)
                                       : fromPath(path()));
    emit changed();
}

void PathsField::dragEnterEvent(QDragEnterEvent* event)
{
    acceptFiles(*event);
}

void PathsField::dropEvent(QDropEvent* event)
{
    setPaths(acceptFiles(*event));
}

} // namespace calibscope::ui
