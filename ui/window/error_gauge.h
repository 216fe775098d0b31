#pragma once

class QWidget;

namespace calibscope::ui {

class Document;

/// The whole model's predicted error. It hides where there is nothing to predict from.
QWidget* makeErrorGauge(Document& document, QWidget* parent);

} // namespace calibscope::ui
