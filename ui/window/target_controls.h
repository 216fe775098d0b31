// The document's target, and the placement and recipe that come with it.
#pragma once

#include "core/quant/target.h"

class QToolBar;
class QWidget;

namespace calibscope::ui {

class Document;

/// Its scheme, placement, recipe and method, as one undo step.
void chooseTarget(Document& document, const Target& target);

QWidget* makeTargetBox(Document& document);

/// The bar shows only the parts that the dump can serve or that the plan asks for, and hides without any
/// of those or a model. `trailing` goes to its far end.
void fillRecipeBar(QToolBar* bar, Document& document, QWidget* trailing);

} // namespace calibscope::ui
