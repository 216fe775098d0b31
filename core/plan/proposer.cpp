#include "core/plan/proposer.h"

#include <cfloat>

namespace calibscope {

Proposal ImportedScales::entryOf(const std::string& layer, const Scheme& scheme) const
{
    const auto found = byLayer.find(layer);
    if (found == byLayer.end())
        refuse("The file does not list this layer");
    Proposal proposal = found->second(scheme);
    if (proposal.range.peak() > 2.0 * FLT_MAX)
        refuse("The file's scale reaches beyond float32's range");
    if (!proposal.quantizer.grid.type.isInteger() && proposal.quantizer.zeroPoint != 0)
        refuse("The file gives a float8 type a zero point");
    return proposal;
}

std::optional<Proposal> ImportedScales::findEntry(const std::string& layer, const Scheme& scheme) const
{
    try {
        return entryOf(layer, scheme);
    } catch (const Error&) {
        return std::nullopt;
    }
}

Proposer::MethodPointer Proposer::method() const
{
    const auto* method = std::get_if<MethodPointer>(&origin);
    return method ? *method : nullptr;
}

const ImportedScales* Proposer::file() const
{
    const auto* file = std::get_if<ImportPointer>(&origin);
    return file ? file->get() : nullptr;
}

Proposer Proposers::find(const std::string& label) const
{
    if (auto method = methods.find(methodId(label)))
        return {label, std::move(method)};
    for (const Proposer::ImportPointer& file : imports) {
        if (file->id == label)
            return {label, file};
    }
    return {label};
}

Proposer Proposers::require(const std::string& label) const
{
    Proposer proposer = find(label);
    if (!proposer.file())
        methods.bind(label);
    return proposer;
}

} // namespace calibscope
