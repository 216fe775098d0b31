#include "core/analysis/joined_values.h"

#include <algorithm>

namespace calibscope {

JoinedValues::JoinedValues(std::vector<Member> members) : m_members(std::move(members))
{
    for (const Member& member : m_members) {
        m_info.name += (m_info.name.empty() ? "" : " + ") + member.values->info().name;
        m_firstPiece.push_back(m_firstPiece.back() + member.values->pieceCount());
    }
}

void JoinedValues::read(uint64_t piece, const SlabSink& sink) const
{
    const auto place =
        static_cast<size_t>(std::ranges::upper_bound(m_firstPiece, piece) - m_firstPiece.begin()) - 1;
    const Member& member = m_members[place];
    SelectionFilter filter(member.values->info(), member.selection);
    const SlabSink flatten = [&](Slab slab) {
        slab.box = Box::whole({slab.values.size()});
        sink(slab);
    };
    member.values->read(piece - m_firstPiece[place], [&](const Slab& slab) { filter.apply(slab, flatten); });
}

} // namespace calibscope
