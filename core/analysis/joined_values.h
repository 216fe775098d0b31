#pragma once

#include "core/summary/selection.h"

#include <memory>

namespace calibscope {

/// Several layers as one, for calibrating a scale that they share. Positions are lost, so each member's selection
/// is applied here, in its own shape.
class JoinedValues : public LayerValues {
public:
    struct Member {
        std::shared_ptr<const LayerValues> values;
        Selection selection;
    };

    explicit JoinedValues(std::vector<Member> members);

    const LayerInfo& info() const override { return m_info; }
    uint64_t pieceCount() const override { return m_firstPiece.back(); }
    bool holdsValues() const override { return m_members.front().values->holdsValues(); }
    void read(uint64_t piece, const SlabSink& sink) const override;

private:
    std::vector<Member> m_members;
    std::vector<uint64_t> m_firstPiece{0}; ///< Of each member, and then the total.
    LayerInfo m_info{.shape = {varyingExtent}};
};

} // namespace calibscope
