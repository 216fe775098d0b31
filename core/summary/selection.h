#pragma once

#include "core/tensors/layer_values.h"

#include <set>

namespace calibscope {

/// The part of a layer that a scan looks at. A layer without samples or channels stays whole.
struct Selection {
    std::set<uint64_t> excludedSamples;
    std::optional<uint64_t> channel;
    bool ignoreMasks = false;
    bool ignoreUncertainMasks = false; ///< Those too. `summarizeWithMasks` decides this for each layer.

    bool operator==(const Selection&) const = default;
};

/// Turns the values that a selection leaves out into NaN, which every kernel passes over anyway.
class SelectionFilter {
public:
    SelectionFilter(const LayerInfo& layer, const Selection& selection) : m_layer(layer), m_selection(selection) {}

    /// Passes on the slab or a blanked copy, unless nothing of it is left.
    void apply(const Slab& slab, const SlabSink& sink);

private:
    const LayerInfo& m_layer;
    const Selection& m_selection;
    std::vector<uint8_t> m_leftOut;
    std::vector<float> m_values;
};

} // namespace calibscope
