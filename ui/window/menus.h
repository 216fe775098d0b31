// The menus whose entries depend on the document.
#pragma once

class QMenu;

namespace calibscope::ui {

class Document;
class FileActions;

/// Which methods are compared, by toolkit; their options; plugins.
void fillMethodsMenu(QMenu* menu, Document& document, FileActions& files);

/// Edits of the selected layers.
void fillLayerMenu(QMenu* menu, Document& document);

/// The held-out dump and the side files, each with an entry that takes it away.
void fillUnloadMenu(QMenu* menu, Document& document);

void fillRecentMenu(QMenu* menu, FileActions& files);
void fillAppearanceMenu(QMenu* menu);

} // namespace calibscope::ui
