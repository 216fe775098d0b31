#include "core/quant/scheme_change.h"

namespace calibscope {

Scheme SchemeChange::appliedTo(Scheme scheme) const
{
    scheme = preset.value_or(scheme);
    scheme = withType(scheme, type.value_or(scheme.type));
    if (preset && scheme.type.isInteger())
        scheme.symmetric = preset->symmetric;
    scheme.symmetric = symmetric.value_or(scheme.symmetric);
    scheme.fullRange = fullRange.value_or(scheme.fullRange);
    scheme.powerOfTwo = powerOfTwo.value_or(scheme.powerOfTwo);
    scheme.granularity = granularity.value_or(scheme.granularity);
    scheme.mxCeil = mxCeil.value_or(scheme.mxCeil);
    // Blocks are dynamic already.
    scheme.granularity.perToken &= !scheme.type.hasBlocks();
    scheme.powerOfTwo &= powerOfTwo.has_value() || !scheme.isDynamic();
    return scheme;
}

Scheme SchemeChange::appliedToLayer(const Scheme& scheme, const Scheme& inherited) const
{
    Scheme changed = appliedTo(scheme);
    const bool turnsSigned = changed.type.family == NumberType::Signed && scheme.type.family != NumberType::Signed;
    if (turnsSigned && !symmetric && !preset) {
        const bool returns = changed.type == inherited.type || !scheme.type.isInteger();
        changed.symmetric = returns ? inherited.symmetric : scheme.symmetric;
    }
    // A selection may hold float8 layers, which have no zero point.
    changed.symmetric = changed.symmetric || !changed.type.isInteger();
    changed.powerOfTwo &= !changed.isDynamic();
    return withType(changed, changed.type);
}

} // namespace calibscope
