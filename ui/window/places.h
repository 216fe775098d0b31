// What the file dialogs start from, and the inputs that were opened lately.
#pragma once

#include "core/system/files.h"

#include <QStringList>

namespace calibscope::ui {

class Document;

QString dumpFilter();
/// With models and projects too.
QString inputFilter();

/// Beside the project or the dump, with the same name and no extension.
Path proposedStem(const Document& document, const char* suffix);

void rememberInputs(const Document& document);
/// The latest first. Files that were opened together are one entry.
QList<QStringList> recentInputs();
QString titleOfInputs(const QStringList& inputs);

} // namespace calibscope::ui
