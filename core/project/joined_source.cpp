#include "core/project/joined_source.h"

namespace calibscope {

JoinedSource::JoinedSource(std::vector<const BlockSource*> members, const Selection& selection)
    : m_members(std::move(members)), m_selection(selection), m_info{.shape = {varyingExtent}}
{
    for (const BlockSource* member : m_members)
        m_info.name += (m_info.name.empty() ? "" : " + ") + member->info().name;
}

uint64_t JoinedSource::pieceCount() const
{
    uint64_t count = 0;
    for (const BlockSource* member : m_members)
        count += member->pieceCount();
    return count;
}

void JoinedSource::read(uint64_t piece, const BlockSink& sink) const
{
    auto member = m_members.begin();
    for (; piece >= (*member)->pieceCount(); ++member)
        piece -= (*member)->pieceCount();
    SelectionFilter filter((*member)->info(), m_selection);
    const BlockSink flatten = [&](Block block) {
        block.box = Box::whole({block.values.size()});
        sink(block);
    };
    (*member)->read(piece, [&](const Block& block) { filter.apply(block, flatten); });
}

} // namespace calibscope
