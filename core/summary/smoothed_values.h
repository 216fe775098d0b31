#pragma once

#include "core/quant/factors.h"
#include "core/summary/selection.h"

namespace calibscope {

/// A layer with each channel divided by its factor. A mask is known by its value, so the selection is applied
/// here, before the division.
class SmoothedValues : public LayerValues {
public:
    /// Throws Error if the factors do not fit the layer.
    SmoothedValues(std::shared_ptr<const LayerValues> values, Selection selection, Factors factors);

    const LayerInfo& info() const override { return m_values->info(); }
    uint64_t pieceCount() const override { return m_values->pieceCount(); }
    void read(uint64_t piece, const SlabSink& sink) const override;
    bool sawTrailingFill() const override { return m_values->sawTrailingFill(); }

private:
    std::shared_ptr<const LayerValues> m_values;
    Selection m_selection;
    Factors m_factors;
};

} // namespace calibscope
