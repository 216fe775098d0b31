#pragma once

class QAction;
class QWidget;

namespace calibscope::ui {

struct Workbench;

/// The plan's measured error and speed, and the button that measures them. It hides without a model.
QWidget* makeRunGauge(Workbench& bench, QAction* quantize);

} // namespace calibscope::ui
