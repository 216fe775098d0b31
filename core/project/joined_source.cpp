#include "core/project/joined_source.h"

namespace calibscope {

JoinedSource::JoinedSource(std::vector<const LayerValues*> members, const Selection& selection)
    : m_members(std::move(members)), m_selection(selection), m_info{.shape = {varyingExtent}}
{
    for (const LayerValues* member : m_members)
        m_info.name += (m_info.name.empty() ? "" : " + ") + member->info().name;
}

uint64_t JoinedSource::pieceCount() const
{
    uint64_t count = 0;
    for (const LayerValues* member : m_members)
        count += member->pieceCount();
    return count;
}

void JoinedSource::read(uint64_t piece, const SlabSink& sink) const
{
    auto member = m_members.begin();
    for (; piece >= (*member)->pieceCount(); ++member)
        piece -= (*member)->pieceCount();
    SelectionFilter filter((*member)->info(), m_selection);
    const SlabSink flatten = [&](Slab slab) {
        slab.box = Box::whole({slab.values.size()});
        sink(slab);
    };
    (*member)->read(piece, [&](const Slab& slab) { filter.apply(slab, flatten); });
}

} // namespace calibscope
