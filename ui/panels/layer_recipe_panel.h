#pragma once

#include "ui/panels/recipe_editor.h"

namespace calibscope::ui {

class Document;

/// The recipe of the selected layers. Each part shows if it applies to one of them, and is edited where it does.
class LayerRecipePanel : public RecipeEditor {
    Q_OBJECT

public:
    explicit LayerRecipePanel(Document& document);

private:
    void refresh();
    void apply(const RecipeChange& change);

    Document& m_document;
};

} // namespace calibscope::ui
