// A file's scales are judged fairly only against candidates of the same type and symmetry.
#pragma once

#include "core/plan/editor.h"

namespace calibscope {

/// `asked`, with the type and symmetry that most of the file's entries have. Empty if none is quantized.
std::optional<Scheme> usualSchemeOf(const ImportedScales& file, const Scheme& asked);

/// Makes that the document's scheme, and gives a layer its entry's where that differs. The user's own schemes
/// stay.
void adoptSchemesOf(const ImportedScales& file, PlanEditor& editor);

} // namespace calibscope
