// The usual ways to run a language model's activations in 8 bits or fewer, which are compared side by side.
#pragma once

#include "core/plan/editor.h"

namespace calibscope {

struct Precision {
    std::string_view id;
    std::string_view title;
    std::string_view flags; ///< That choose it on the command line.
    NumberType type;
    bool perToken = false;
    bool smoothed = false;
};

std::span<const Precision> precisions();

/// Gives it to these layers. An 8-bit integer type keeps the sign and symmetry of the document's, if that is one.
void setPrecision(PlanEditor& editor, Layers layers, const Precision& precision);
/// Makes it the document's, and takes back the layers' own schemes, ranges and smoothing. Layers that the user
/// keeps float stay so.
void setPrecision(PlanEditor& editor, const Precision& precision);

} // namespace calibscope
