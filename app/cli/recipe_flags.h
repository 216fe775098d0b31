// --target beyond its scheme, --placement, --smooth, --weights and --bias-correction.
#pragma once

#include "app/cli/arguments.h"
#include "core/session/session.h"

namespace calibscope::cli {

/// Throws UsageError for a value that is wrong whatever the dump.
void checkRecipeFlags(const Arguments& arguments);

/// Those without a pattern. They may change the placement, so they are an edit of their own.
void applyDocumentRecipe(const Arguments& arguments, const Dump& dump, Plan& plan);

struct LayerRecipeFlag {
    std::string_view flag;
    std::string pattern;
    RecipeChange change;
};

/// Those with a pattern. Each flag's come in the order given.
std::vector<LayerRecipeFlag> layerRecipeFlags(const Arguments& arguments);

/// The layers of a project whose own choices differ from a flag without a pattern.
LayerNames exemptFromRecipeFlags(const Arguments& arguments, const Plan& plan);

} // namespace calibscope::cli
