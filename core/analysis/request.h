// The whole input of each stage: summarize a slice, propose a unit's scales, evaluate them on a layer.
#pragma once

#include "core/plan/harm.h"
#include "core/plan/layer_recipe.h"

namespace calibscope {

class Activations;

/// Which values of a layer a Summary covers.
struct LayerSlice {
    LayerId id{};
    Selection selection;
    Axes axes; ///< In place of the dump's.
    SliceSmoothing smoothing;

    LayerSlice unsmoothed() const { return {id, selection, axes}; }
    LayerId layer() const { return id; }
    bool operator==(const LayerSlice&) const = default;
};

/// The values of a group's members together.
struct GroupSlice {
    LayerList members;
    Selection selection;

    LayerId layer() const { return members.front(); }
    bool operator==(const GroupSlice&) const = default;
};

struct ProposalRequest {
    std::variant<LayerSlice, GroupSlice> values;
    Scheme scheme;
    Proposer proposer;
    bool curve = false; ///< Keep what a KL search minimised, which is far larger than its result.

    LayerId layer() const
    {
        return std::visit([](const auto& slice) { return slice.layer(); }, values);
    }
    bool operator==(const ProposalRequest&) const = default;
};

struct LayerRequest {
    LayerSlice slice;
    ScaleUnit unit;                  ///< The choice is one of `proposers`, or empty to choose nothing.
    std::optional<LayerSlice> owner; ///< If it is tied: the layer of `unit.calibratedOn` that it follows.
    std::vector<Proposer> proposers; ///< Each gives a candidate.
    std::shared_ptr<const Activations> heldOut;
    bool diagnose = false; ///< Run every diagnosis, and draw the sketch.
    bool exact = false;    ///< Measure errors on the values.
    bool curves = false;
    bool beforeSmoothing = false;      ///< The detail of a smoothed layer also has its values as they were.
    std::optional<WeightType> weights; ///< If the layer has any, and an export must state them.
    bool channelMeans = false;         ///< For bias correction.
    bool maySmooth = false;            ///< For the diagnoses, as are the next two.
    bool mayBeDynamic = false;
    Fallback fallback;
    std::optional<Harm> harm; ///< Of `ownerOrSelf`, for a coarse prediction where it has no importance.

    /// Asks for no candidate, and for the values as they are stored.
    static LayerRequest statisticsOf(const LayerSlice& slice)
    {
        return {slice.unsmoothed(), {static_cast<UnitId>(slice.id)}};
    }

    LayerId layer() const { return slice.id; }
    const LayerSlice& ownerOrSelf() const { return owner ? *owner : slice; }
    bool isQuantized() const { return unit.scheme.type != keptFloat && !proposers.empty(); }
    bool operator==(const LayerRequest&) const = default;
};

} // namespace calibscope
