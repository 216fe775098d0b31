#pragma once

#include "core/quant/scheme.h"

namespace calibscope {

/// Only what the user touched, so that it can be applied to different schemes.
struct SchemeChange {
    std::optional<Scheme> preset; ///< A target's scheme, to start from.
    std::optional<NumberType> type;
    std::optional<bool> symmetric;
    std::optional<bool> fullRange;
    std::optional<bool> powerOfTwo;
    std::optional<Granularity> granularity;
    std::optional<bool> mxCeil;

    /// A new type comes with its usual symmetry. The result may need `validate`.
    Scheme appliedTo(Scheme scheme) const;

    /// For one layer, which would have `inherited` if it had no scheme of its own. A signed type does not make an
    /// asymmetric layer symmetric, since that would cost up to a bit. The result is valid.
    Scheme appliedToLayer(const Scheme& scheme, const Scheme& inherited) const;
};

} // namespace calibscope
