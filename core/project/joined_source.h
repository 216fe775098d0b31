#pragma once

#include "core/summary/selection.h"

namespace calibscope {

/// Several layers as one, for calibrating a scale that they share. Positions are lost, so the selection is
/// applied here, to each member in its own shape.
class JoinedSource : public LayerValues {
public:
    JoinedSource(std::vector<const LayerValues*> members, const Selection& selection);

    const LayerInfo& info() const override { return m_info; }
    uint64_t pieceCount() const override;
    bool holdsValues() const override { return m_members.front()->holdsValues(); }
    void read(uint64_t piece, const SlabSink& sink) const override;

private:
    std::vector<const LayerValues*> m_members;
    const Selection& m_selection;
    LayerInfo m_info;
};

} // namespace calibscope
