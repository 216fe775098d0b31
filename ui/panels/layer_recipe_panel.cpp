#include "ui/panels/layer_recipe_panel.h"

#include "core/report/presentation.h"
#include "ui/common/text.h"
#include "ui/document/document.h"

namespace calibscope::ui {
namespace {

/// Empty while it is not known.
QString alphaChosenFor(const LayerResult* result)
{
    if (!result || result->failure)
        return {};
    return result->factors ? QObject::tr("alpha %1").arg(shown(alphaText(result->factors)))
                           : QObject::tr("not smoothed");
}

} // namespace

LayerRecipePanel::LayerRecipePanel(Document& document)
    : RecipeEditor(tr("Layer"), Qt::Vertical), m_document(document)
{
    connect(this, &RecipeEditor::edited, this, &LayerRecipePanel::apply);
    connect(&document, &Document::changed, this, &LayerRecipePanel::refresh);
    connect(&document.focus(), &Focus::detailChanged, this, &LayerRecipePanel::refresh);
    connect(&document.focus(), &Focus::selectionChanged, this, &LayerRecipePanel::refresh);
}

void LayerRecipePanel::refresh()
{
    const Focus& focus = m_document.focus();
    const KernelRecords records = m_document.isOpen() ? m_document.dump().kernelRecords : KernelRecords{};
    if (!focus.layer() || (!records.roles && !records.weights))
        return display({});
    RecipeChange parts;
    const auto completeFrom = [&](LayerId layer) {
        const LayerRecipe recipe = recipeOf(m_document.session().units(), layer);
        if (!parts.smoothing && recipe.canSmooth())
            parts.smoothing = recipe.asked.smoothing;
        if (!parts.weights && recipe.hasWeights())
            parts.weights = recipe.asked.weights;
        if (!parts.biasCorrection && recipe.canCorrectBias())
            parts.biasCorrection = recipe.asked.biasCorrection;
    };
    if (std::ranges::binary_search(focus.selected(), *focus.layer()))
        completeFrom(*focus.layer());
    const bool isAuto = parts.smoothing == Smoothing{Smoothing::Auto};
    for (const LayerId layer : focus.selected()) {
        if (!parts.smoothing || !parts.weights || !parts.biasCorrection)
            completeFrom(layer);
    }
    display(parts, isAuto ? alphaChosenFor(m_document.freshResult(*focus.layer())) : QString());
}

void LayerRecipePanel::apply(const RecipeChange& change)
{
    const QString title = change.smoothing ? tr("Change the smoothing of layers")
                          : change.weights ? tr("Change the weights of layers")
                                           : tr("Change the bias correction of layers");
    std::vector<LayerId> layers;
    std::ranges::copy_if(m_document.focus().selected(), std::back_inserter(layers), [&](LayerId layer) {
        const LayerRecipe recipe = recipeOf(m_document.session().units(), layer);
        return change.smoothing ? recipe.canSmooth()
               : change.weights ? recipe.hasWeights()
                                : recipe.canCorrectBias();
    });
    m_document.edit(title, [&](PlanEditor& editor) { editor.changeRecipe(layers, change); });
}

} // namespace calibscope::ui
