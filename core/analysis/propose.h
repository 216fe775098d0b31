// The second stage: a unit's candidate scales.
#pragma once

#include "core/analysis/slice_reader.h"

namespace calibscope {

/// A candidate for each of the request's proposers, from the values of `request.ownerOrSelf()` alone. Those are
/// `open`, with their distribution. Throws Error if reading them again fails.
std::vector<Candidate> proposeAlone(const SliceReader& reader, const LayerRequest& request, const OpenSlice& open);

/// One scale for the pooled values of the request's group, from each proposer that is a method; the other places
/// are empty, and there are none if the scheme has nothing to share. If a member cannot be read, the candidates
/// say so.
std::vector<std::optional<Candidate>> proposeForGroup(const SliceReader& reader, const LayerRequest& request);

/// The layer's own entry in an imported file. With a scheme of its own, the unit takes only the range from it.
Candidate importedCandidate(const SliceReader& reader, const LayerRequest& request, const Proposer& file,
                            const OpenSlice& open);

} // namespace calibscope
