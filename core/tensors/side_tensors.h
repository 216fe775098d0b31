// Datasets that are no layers, but say more about one.
#pragma once

#include "core/tensors/dump.h"

namespace calibscope {

/// Takes them out of the listing, in the order of the inputs, so that nothing else mistakes them for layers.
std::vector<Entry> takeSideEntries(Listing& listing);

/// Gives them to the layers that they name, and warns of those that do not fit.
void attachSideTensors(std::span<const Entry> entries, Dump& dump);

} // namespace calibscope
