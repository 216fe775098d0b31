#pragma once

class QWidget;

namespace calibscope::ui {

class Document;

/// Opens a form with the options of all compared methods.
void editMethodOptions(QWidget* parent, Document& document);

} // namespace calibscope::ui
