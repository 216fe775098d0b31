// The menus whose entries depend on the document.
#pragma once

class QMenu;

namespace calibscope::ui {

class AttachActions;
class Document;
class FileActions;
struct Workbench;

/// Which methods are compared, by toolkit; their options; plugins.
void fillMethodsMenu(QMenu* menu, Document& document, AttachActions& attachments);

/// Edits of the selected layers.
void fillLayerMenu(QMenu* menu, Workbench& bench);

/// The held-out dump and the attachments, each with an entry that takes it away.
void fillUnloadMenu(QMenu* menu, Workbench& bench);

void fillRecentMenu(QMenu* menu, FileActions& files);
void fillAppearanceMenu(QMenu* menu);

} // namespace calibscope::ui
